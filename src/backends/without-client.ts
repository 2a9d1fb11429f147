// The backends that we have no client for.

import { isAbsolute } from 'node:path';
import { Failure } from '../runtime/failure.ts';
import { type BackendType, defineBackend } from './backend-type.ts';

/** A backend of which we know nothing, such as one that is newer than this release. */
export const unknown: BackendType = defineBackend({
  identity: [],
  stateName: undefined,
  required: () => [],
  secrets: {},
  // It matches no name.
  ownEnv: () => /^$/,
});

export const consul: BackendType = defineBackend({
  identity: ['address', 'path'],
  stateName: ['path'],
  required: () => ['address', 'path'],
  ownEnv: () => /^CONSUL_/,
  secrets: { access_token: 'CONSUL_HTTP_TOKEN', http_auth: 'CONSUL_HTTP_AUTH' },
  missingLock: ({ lock }) => (String(lock) === 'false' ? 'lock: true' : undefined),
  locksToRead: true,
  splitsStates: true,
});

export const cos: BackendType = defineBackend({
  identity: ['bucket', 'prefix', 'key'],
  stateName: ['prefix'],
  required: () => ['bucket', 'region'],
  keyIds: ['secret_id'],
  ownEnv: () => /^TENCENTCLOUD_/,
  secrets: { secret_key: 'TENCENTCLOUD_SECRET_KEY', security_token: 'TENCENTCLOUD_SECURITY_TOKEN' },
  rotating: { secret_id: 'TENCENTCLOUD_SECRET_ID' },
});

export const http: BackendType = defineBackend({
  singleState: true,
  identity: ['address'],
  stateName: ['address'],
  required: () => ['address'],
  ownEnv: () => /^TF_HTTP_/,
  missingLock: (config, env) => (config.lock_address || env.TF_HTTP_LOCK_ADDRESS ? undefined : 'lock_address'),
  secrets: { password: 'TF_HTTP_PASSWORD', client_private_key_pem: 'TF_HTTP_CLIENT_PRIVATE_KEY_PEM' },
  rotating: {
    username: 'TF_HTTP_USERNAME',
    client_certificate_pem: 'TF_HTTP_CLIENT_CERTIFICATE_PEM',
    address: 'TF_HTTP_ADDRESS',
    lock_address: 'TF_HTTP_LOCK_ADDRESS',
    unlock_address: 'TF_HTTP_UNLOCK_ADDRESS',
  },
});

export const kubernetes: BackendType = defineBackend({
  identity: ['namespace', 'secret_suffix'],
  stateName: ['secret_suffix'],
  required: () => ['secret_suffix'],
  ownEnv: () => /^KUBE/,
  secrets: { password: 'KUBE_PASSWORD', token: 'KUBE_TOKEN', client_key: 'KUBE_CLIENT_KEY_DATA' },
  rotating: { client_certificate: 'KUBE_CLIENT_CERT_DATA' },
});

/** Relative, so that the copy in a plan is right in whichever directory the plan is applied. */
const OCI_KEY_FILE = '.terraform/concourse-oci-key.pem';

export const oci: BackendType = defineBackend({
  identity: ['bucket', 'namespace', 'key', 'workspace_key_prefix'],
  stateName: ['key', 'terraform.tfstate'],
  required: () => ['bucket', 'namespace'],
  ownEnv: () => /^OCI_/,
  secrets: {
    private_key: 'OCI_private_key',
    private_key_password: 'OCI_private_key_password',
    sse_customer_key: 'OCI_sse_customer_key',
  },
  rotating: { fingerprint: 'OCI_fingerprint', sse_customer_key_sha256: 'OCI_sse_customer_key_sha256' },

  /** The provider reads OCI_private_key too, so the key goes into a file. The blank keeps the backend from that variable. */
  moveCredentials(config) {
    if (!config.private_key) return { config };
    // The backend takes `\n` for a line break in the setting, but not in a file.
    const files = { [OCI_KEY_FILE]: String(config.private_key).replaceAll('\\n', '\n') };
    return { config: { ...config, private_key: '', private_key_path: OCI_KEY_FILE }, files };
  },
});

export const oss: BackendType = defineBackend({
  identity: ['bucket', 'prefix', 'key'],
  stateName: ['prefix'],
  required: () => ['bucket', 'region'],
  ownEnv: () => /^(ALICLOUD_|ALIBABA_CLOUD_|OSS_)/,
  missingLock: (config) => (config.tablestore_table ? undefined : 'tablestore_table'),
  secrets: {
    access_key: 'ALICLOUD_ACCESS_KEY',
    secret_key: 'ALICLOUD_SECRET_KEY',
    security_token: 'ALICLOUD_SECURITY_TOKEN',
  },
});

export const local: BackendType = defineBackend({
  ...unknown,
  identity: ['path'],
  resolve(config, place) {
    if (process.env.ATC_EXTERNAL_URL) {
      throw new Failure(
        "The local backend cannot be used in Concourse: the state would be lost with the container's disk. " +
          `Set ${place}.backend_type to one that lasts, such as s3, gcs, azurerm or pg.`,
      );
    }
    if (typeof config.path !== 'string' || !isAbsolute(config.path)) {
      throw new Failure(
        `Set ${place}.backend_type, or give the local backend an absolute path in backend_config.path.`,
      );
    }
    return { workspace_dir: `${config.path}.d`, ...config };
  },
});

/** The `remote` backend and the `cloud` block. */
export const remote: BackendType = defineBackend({
  ...unknown,
  resolve(_, place) {
    throw new Failure(
      `The backend in ${place}.backend_type cannot work here: it makes and keeps plans on its own server, so there is ` +
        'no plan file to store, review and apply. Use a backend that only holds state, such as s3, gcs, azurerm or pg.',
    );
  },
});
