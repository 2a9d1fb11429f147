import { digest } from '../runtime/digest.ts';
import { Failure } from '../runtime/failure.ts';
import { canonicalJson, isMap, leavesOf } from '../runtime/json.ts';
import type { Backend } from './backend-type.ts';

type Env = Readonly<Record<string, string | undefined>>;

/** Secret settings, and the environment variable that each backend reads in their place. */
const VARIABLES: Record<string, Record<string, string>> = {
  s3: { sse_customer_key: 'AWS_SSE_CUSTOMER_KEY' },
  gcs: {
    credentials: 'GOOGLE_BACKEND_CREDENTIALS',
    access_token: 'GOOGLE_OAUTH_ACCESS_TOKEN',
    encryption_key: 'GOOGLE_ENCRYPTION_KEY',
  },
  azurerm: {
    access_key: 'ARM_ACCESS_KEY',
    sas_token: 'ARM_SAS_TOKEN',
    client_secret: 'ARM_CLIENT_SECRET',
    client_certificate: 'ARM_CLIENT_CERTIFICATE',
    client_certificate_password: 'ARM_CLIENT_CERTIFICATE_PASSWORD',
    oidc_token: 'ARM_OIDC_TOKEN',
    oidc_request_token: 'ARM_OIDC_REQUEST_TOKEN',
  },
  consul: { access_token: 'CONSUL_HTTP_TOKEN', http_auth: 'CONSUL_HTTP_AUTH' },
  pg: { conn_str: 'PG_CONN_STR' },
  http: {
    username: 'TF_HTTP_USERNAME',
    password: 'TF_HTTP_PASSWORD',
    client_certificate_pem: 'TF_HTTP_CLIENT_CERTIFICATE_PEM',
    client_private_key_pem: 'TF_HTTP_CLIENT_PRIVATE_KEY_PEM',
    address: 'TF_HTTP_ADDRESS',
    lock_address: 'TF_HTTP_LOCK_ADDRESS',
    unlock_address: 'TF_HTTP_UNLOCK_ADDRESS',
  },
  kubernetes: {
    password: 'KUBE_PASSWORD',
    token: 'KUBE_TOKEN',
    client_certificate: 'KUBE_CLIENT_CERT_DATA',
    client_key: 'KUBE_CLIENT_KEY_DATA',
  },
  oss: {
    access_key: 'ALICLOUD_ACCESS_KEY',
    secret_key: 'ALICLOUD_SECRET_KEY',
    security_token: 'ALICLOUD_SECURITY_TOKEN',
  },
  cos: {
    secret_id: 'TENCENTCLOUD_SECRET_ID',
    secret_key: 'TENCENTCLOUD_SECRET_KEY',
    security_token: 'TENCENTCLOUD_SECURITY_TOKEN',
  },
};
/** These move because they rotate with a secret, or may embed one. They are not secret themselves. */
const NOT_SECRET = /address$|^username$|^client_certificate(_pem)?$|^secret_id$/;
const SECRET_NAME = /(^|_)(password|token|secret_key|private_key)$/;
const EMBEDDED_PASSWORD = /:\/\/[^/:@\s]*:([^@\s]+)@|\bpassword='([^']*)'|\bpassword=([^\s&]+)/;

// Relative, so that the path in a plan is right in whichever directory the plan is applied.
const CREDENTIALS_FILE = '.terraform/concourse-credentials';
const TOKEN_FILE = '.terraform/concourse-web-identity';

export interface BackendSetup {
  readonly config: Record<string, unknown>;
  readonly env: Record<string, string>;
  /** Contents by path, relative to the root module. */
  readonly files: Record<string, string>;
}

/**
 * The engine copies the backend's settings into a plan and uses that copy at the apply.
 * So a plan that is stored gets its credentials another way: they stay out of it, and can be rotated.
 */
export function withoutCredentials({ type, config: given }: Backend, userEnv: Env): BackendSetup {
  const setup: BackendSetup = { config: { ...given }, env: {}, files: {} };
  for (const [key, variable] of Object.entries(VARIABLES[type] ?? {})) {
    if (given[key] === undefined) continue;
    const value = String(given[key]);
    if (userEnv[variable] && userEnv[variable] !== value) {
      throw new Failure(
        `backend_config.${key} must reach the backend as ${variable} to stay out of the stored plan, but env sets ` +
          `${variable} to something else. Give the provider its credential through a variable instead.`,
      );
    }
    setup.env[variable] = value;
    delete setup.config[key];
  }
  if (type === 's3') moveAwsKeys(setup);
  return setup;
}

/** A profile, unlike AWS_ACCESS_KEY_ID, leaves the providers their own keys. */
function moveAwsKeys({ config, files }: BackendSetup): void {
  const { access_key: id, secret_key: secret, token, assume_role_with_web_identity: identity } = config;
  if (id && secret) {
    const keys = {
      aws_access_key_id: id,
      aws_secret_access_key: secret,
      ...(token ? { aws_session_token: token } : {}),
    };
    const lines = Object.entries(keys).map(([key, value]) => `${key} = ${String(value).trim()}\n`);
    files[CREDENTIALS_FILE] = `[concourse-backend]\n${lines.join('')}`;
    for (const key of ['access_key', 'secret_key', 'token', 'shared_credentials_file']) delete config[key];
    Object.assign(config, { profile: 'concourse-backend', shared_credentials_files: [CREDENTIALS_FILE] });
  }
  if (isMap(identity) && identity.web_identity_token) {
    const { web_identity_token: webToken, ...rest } = identity;
    files[TOKEN_FILE] = String(webToken);
    config.assume_role_with_web_identity = { ...rest, web_identity_token_file: TOKEN_FILE };
  }
}

/** The backend's secrets, whether they came in its settings or in `env`. */
export function backendSecrets({ type, config }: Backend, env: Env): string[] {
  const fromEnv = Object.entries(VARIABLES[type] ?? {}).map(([key, variable]) => [key, env[variable]] as const);
  const ambient = {
    s3: config.secret_key ? [] : [env.AWS_SECRET_ACCESS_KEY, env.AWS_SESSION_TOKEN],
    pg: [env.PGPASSWORD],
  }[type];
  const settings = [...Object.entries(config), ...fromEnv];
  return [...settings.flatMap(([key, value]) => secretsIn(type, key, value)), ...leavesOf(ambient)];
}

function secretsIn(type: string, key: string, value: unknown): string[] {
  if (isMap(value)) {
    if (key === 'headers' || key === 'env') return leavesOf(value);
    return Object.entries(value).flatMap(([inner, item]) => secretsIn(type, inner, item));
  }
  if (typeof value !== 'string' || value === '') return [];
  const embedded = leavesOf(EMBEDDED_PASSWORD.exec(value)?.slice(1));
  const listed = VARIABLES[type]?.[key] !== undefined && !NOT_SECRET.test(key) && key !== 'conn_str';
  return listed || SECRET_NAME.test(key) ? [value] : embedded;
}

/** Tells one backend from another without revealing anything, and stays the same when credentials rotate. */
export function backendId({ type, config }: Backend): string {
  const places = ['bucket', 'key', 'prefix', 'workspace_key_prefix', 'path', 'schema_name', 'container_name'];
  const more = ['storage_account_name', 'secret_suffix', 'namespace', 'address', 'conn_str'];
  const values = [...places, ...more].map((key) => String(config[key] ?? '').replace(EMBEDDED_PASSWORD, '://'));
  return digest(canonicalJson([type, values])).slice(0, 16);
}
