import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from '@jest/globals';
import { execa } from 'execa';
import { withoutCredentials } from '../../../src/backends/credentials.ts';
import { engineOn, expectAlike, fileOf, reply, standIn, watching, withSettings } from '../../support/alike.ts';
import {
  APPLICATION,
  AZURE_KEY,
  AZURE_SECRET,
  azurerm,
  azureSas,
  GOOGLE_ACCOUNT,
  gcs,
  stopEmulators,
  tls,
} from '../../support/emulators.ts';
import { freshDir, script, tool } from '../../support/machine.ts';

afterAll(stopEmulators);

describe('gcs', () => {
  const NONE = { credentials: null };
  const federated = () => ({
    type: 'external_account',
    audience: '//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/p/providers/ci',
    subject_token_type: 'urn:ietf:params:oauth:token-type:jwt',
    token_url: 'https://sts.googleapis.com/v1/token',
    credential_source: { file: fileOf('federated') },
  });

  test.each([
    ['a key, beside another in env', ({ keyOf }) => [{}, { GOOGLE_CREDENTIALS: keyOf('provider') }], GOOGLE_ACCOUNT],
    ['the path of a key', ({ keyOf }) => [NONE, { GOOGLE_CREDENTIALS: fileOf(keyOf('path')) }], 'path'],
    ['a token, which beats a key', () => [{}, { GOOGLE_OAUTH_ACCESS_TOKEN: 'token-of-person' }], 'person'],
    [
      'default credentials',
      ({ keyOf }) => [NONE, { GOOGLE_APPLICATION_CREDENTIALS: fileOf(keyOf('default')) }],
      'default',
    ],
    ['the metadata server', ({ proxy }) => [NONE, { GCE_METADATA_HOST: `127.0.0.1:${proxy.port}` }], 'machine'],
    ['workload identity federation', () => [{ credentials: JSON.stringify(federated()) }], 'federated'],
    [
      'federation through a program, which env allows and which sees env',
      () => {
        const answer = { version: 1, success: true, token_type: federated().subject_token_type, id_token: '%s' };
        const command = fileOf(script(`printf '${JSON.stringify({ ...answer, expiration_time: 4e9 })}' "$WORD"`));
        return [
          { credentials: JSON.stringify({ ...federated(), credential_source: { executable: { command } } }) },
          { GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES: '1', WORD: 'program' },
        ];
      },
      'program',
    ],
    [
      'impersonation',
      () => [{ impersonate_service_account: 'target', impersonate_service_account_delegates: ['middle'] }],
      `${GOOGLE_ACCOUNT}>middle>target`,
    ],
  ])('%s', async (_, arrange, who) => {
    const backend = await gcs();
    const identities = watching(backend.proxy, (request) => request.path.includes('storage/') && request.who);
    await expectAlike(withSettings(backend, ...arrange(backend)), identities, [who]);
  });
});

describe('azurerm', () => {
  const bundle = async (...flags) => {
    const { dir } = await tls();
    const out = join(freshDir(), 'bundle.pfx');
    const args = ['pkcs12', '-export', '-in', 'cert', '-inkey', 'key', '-passout', 'pass:bundle-password', '-out', out];
    await execa(tool('openssl'), [...args, ...flags], { cwd: dir });
    return out;
  };
  const OLD_CIPHERS = ['-keypbe', 'PBE-SHA1-3DES', '-certpbe', 'PBE-SHA1-3DES', '-macalg', 'sha1'];
  const certified = { ...APPLICATION, client_certificate_password: 'bundle-password' };
  const oidc = { ...APPLICATION, use_oidc: true };

  test.each([
    ['an access key in env', async () => [{ access_key: null }, { ARM_ACCESS_KEY: AZURE_KEY }], 'SharedKey'],
    ['a SAS', async () => [{ access_key: null, sas_token: azureSas() }], 'SAS'],
    [
      'a client secret in a file',
      async () => [{ ...APPLICATION, client_secret_file_path: fileOf(`${AZURE_SECRET}\n`) }],
      AZURE_SECRET,
    ],
    [
      'a client secret that looks up the access key',
      async () => [
        {
          ...APPLICATION,
          use_azuread_auth: null,
          client_secret: AZURE_SECRET,
          resource_group_name: 'g',
          subscription_id: 's',
        },
      ],
      'SharedKey',
    ],
    [
      'a certificate',
      async () => [{ ...certified, client_certificate: readFileSync(await bundle(), 'base64') }],
      'certificate',
    ],
    [
      'a certificate with older ciphers',
      async () => [{ ...certified, client_certificate_path: await bundle(...OLD_CIPHERS) }],
      'certificate',
    ],
    [
      'a requested OIDC token',
      async () => [{ ...oidc, oidc_request_url: 'https://login.azure.test/oidc', oidc_request_token: 'may-request' }],
      'requested-token',
    ],
    [
      'workload identity on AKS',
      async () => [
        { ...APPLICATION, use_aks_workload_identity: true },
        { AZURE_FEDERATED_TOKEN_FILE: fileOf('pod-token') },
      ],
      'pod-token',
    ],
    [
      'a managed identity',
      async ({ proxy }) => [{ ...APPLICATION, use_msi: true, msi_endpoint: `${proxy.endpoint}/identity` }],
      'machine',
    ],
  ])('%s', async (_, arrange, who) => {
    const backend = await azurerm();
    const identities = watching(backend.proxy, (request) => request.storage && request.who);
    await expectAlike(withSettings(backend, ...(await arrange(backend))), identities, [who]);
  });

  test.each([
    ['Bearer', {}],
    ['SharedKey', { access_key: AZURE_KEY }],
    ['SAS', { sas_token: azureSas() }],
  ])('lookup_blob_endpoint leads to the same host, signed by %s', async (scheme, config) => {
    const account = { resource_group_name: 'g', subscription_id: 's', lookup_blob_endpoint: true };
    const backend = await azurerm({ ...APPLICATION, client_secret: AZURE_SECRET, ...account });
    const places = watching(
      backend.proxy,
      ({ storage, headers }) => storage && `${headers.host} ${headers.authorization?.split(' ')[0] ?? 'SAS'}`,
    );
    await expectAlike(withSettings(backend, config), places, [`states.zone.azure.test ${scheme}`]);
  });
});

test('oci gets its key from a file and its fingerprint from the environment, beside a key for the provider', async () => {
  const server = await standIn(({ path }) =>
    /\/o(\?|$)/.test(path) ? reply({ objects: [] }) : reply({ code: 'ObjectNotFound' }, 404),
  );
  const who = { tenancy_ocid: 'tenancy', user_ocid: 'user', fingerprint: 'print', private_key: (await tls()).key };
  const backend = { type: 'oci', config: { bucket: 'b', namespace: 'n', region: 'us-ashburn-1', ...who } };
  const env = {
    CLIENT_HOST_OVERRIDES: `oci_object_storage.ObjectStorageClient=${server.endpoint}`,
    HTTPS_PROXY: 'http://127.0.0.1:1',
    OCI_private_key: "the provider's",
  };
  expect((await engineOn(withoutCredentials(backend, env), { env }).init()).stderr).toBe('');
  expect(server.requests[0].headers.authorization).toContain('keyId="tenancy/user/print"');
});
