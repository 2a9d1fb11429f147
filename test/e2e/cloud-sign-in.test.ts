// Each way in which the gcs, azurerm and pg backends sign in. The engine writes a state, and we write beside it.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from '@jest/globals';
import { execa } from 'execa';
import { certificate } from '../support/certificate.ts';
import {
  APPLICATION,
  AZURE_KEY,
  AZURE_SECRET,
  azurerm,
  azureSas,
  azureToken,
  GOOGLE_ACCOUNT,
  gcs,
  stopEmulators,
  tls,
} from '../support/emulators.ts';
import { freshDir, script, tool, unique, writeFiles } from '../support/machine.ts';
import { holding, resource } from '../support/resource.ts';
import { startPostgres } from '../support/servers.ts';

afterAll(stopEmulators);

const fileOf = (content) => join(writeFiles(freshDir(), { file: content }), 'file');
const withSettings = (backend, config, env = {}) =>
  resource(backend, {
    backend_config: { ...backend.source.backend_config, ...config },
    env: { ...backend.source.env, ...env },
  });

/** Stores a plan, and gives the identities under which we and the engine reached the storage. */
async function identities(infra, isStorage) {
  await infra.apply(holding('a'), { plan_only: true });
  const requests = infra.backend.proxy.requests.filter(isStorage);
  const of = (side) => [...new Set(requests.filter(({ ours }) => ours === side).map(({ who }) => who))];
  return { ours: of(true), engine: of(false) };
}

describe('gcs', () => {
  const isStorage = ({ path }) => !/token|computeMetadata/.test(path);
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
        const command = fileOf(script(`printf '${JSON.stringify({ ...answer, expiration_time: 4e9 })}' "$AWS_WORD"`));
        return [
          { credentials: JSON.stringify({ ...federated(), credential_source: { executable: { command } } }) },
          { GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES: '1', AWS_WORD: 'program' },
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
    expect(await identities(withSettings(backend, ...arrange(backend)), isStorage)).toEqual({
      ours: [who],
      engine: [who],
    });
  });

  const key = Buffer.alloc(32, 7).toString('base64');
  test.each([
    [{ encryption_key: key }, ({ headers }) => headers['x-goog-encryption-key'] === key],
    [{ kms_encryption_key: 'keys/ours' }, ({ path }) => path.includes('kmsKeyName=keys/ours')],
  ])('%j protects every object that we write', async (config, isProtected) => {
    const infra = resource(await gcs(config));
    await infra.plan(holding('a'));
    const writes = infra.backend.proxy.ours().filter(({ path }) => path.startsWith('/upload'));
    expect(writes.map(isProtected)).toEqual([true, true, true, true]);
  });

  test('a missing bucket, a denial and a damaged key are three errors', async () => {
    const backend = await gcs();
    expect((await withSettings(backend, { bucket: 'absent' }).failedCheck()).error).toContain(
      'the bucket does not exist',
    );
    expect((await withSettings(backend, { credentials: '{"a' }).failedCheck()).error).toContain('not valid JSON');
    const body = JSON.stringify({ error: { message: 'ci does not have storage.objects.get access' } });
    backend.proxy.rule = (request) => isStorage(request) && { status: 403, body };
    expect((await resource(backend).failedCheck()).error).toContain('403 ci does not have storage.objects.get access');
  });
});

describe('azurerm', () => {
  const isStorage = ({ storage }) => storage;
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
    const infra = withSettings(backend, ...(await arrange(backend)));
    expect(await identities(infra, isStorage)).toEqual({ ours: [who], engine: [who] });
  });

  test('lookup_blob_endpoint leads us to the host that the engine uses', async () => {
    const account = { resource_group_name: 'g', subscription_id: 's', lookup_blob_endpoint: true };
    const infra = resource(await azurerm({ ...APPLICATION, client_secret: AZURE_SECRET, ...account }));
    await infra.apply(holding('a'), { plan_only: true });
    const hosts = infra.backend.proxy.requests.filter(isStorage).map(({ headers }) => headers.host);
    expect(new Set(hosts)).toEqual(new Set(['states.zone.azure.test']));
  });

  test("an ordinary tenant's token comes from one request, to the cloud's own login host", async () => {
    const tenant_id = '11111111-2222-3333-4444-555555555555';
    const infra = resource(await azurerm({ ...APPLICATION, tenant_id, client_secret: AZURE_SECRET }));
    await infra.check();
    const own = infra.backend.proxy.requests.filter(({ storage, path }) => !storage && !path.startsWith('/metadata'));
    expect(own.map(({ headers, path }) => headers.host + path.split('?')[0])).toEqual([
      `login.azure.test/${tenant_id}/oauth2/v2.0/token`,
    ]);
  });

  test('the Azure CLI is asked last', async () => {
    const backend = await azurerm({ ...APPLICATION, use_cli: true });
    const bin = writeFiles(freshDir(), { az: script(`echo '{"accessToken": "${azureToken('cli')}"}'`) });
    await withSettings(backend, {}, { PATH: bin }).check();
    expect(backend.proxy.requests.findLast(isStorage).who).toBe('cli');
  });

  test('a missing container, a wrong key and a wrong secret are three errors', async () => {
    const backend = await azurerm();
    const errorWith = async (config) => (await withSettings(backend, config).failedCheck()).error;
    expect(await errorWith({ container_name: 'absent' })).toContain('ContainerNotFound');
    expect(await errorWith({ access_key: 'd3Jvbmc=' })).toContain('InvalidAuthenticationInfo');
    expect(await errorWith({ ...APPLICATION, client_secret: 'wrong-secret' })).toContain('AADSTS7000215');
  });
});

describe('pg, on a server that wants TLS and a password or a certificate', () => {
  const PASSWORD = "p@ss: w'ord\\/";
  const starting = (async () => {
    const { key, cert, file, dir } = await certificate();
    const hba =
      'hostssl all tf 127.0.0.1/32 trust\nhostssl all test 127.0.0.1/32 cert\nhostssl all all 127.0.0.1/32 scram-sha-256\n';
    const files = { 'server.key': key, 'server.crt': cert, 'pg_hba.conf': hba };
    const { port, stop } = await startPostgres({ files, settings: ['ssl=on', 'ssl_ca_file=server.crt'] });
    const roles = `create user ci superuser password $$${PASSWORD}$$; create user test superuser`;
    await execa(tool('psql'), [`postgres://tf@127.0.0.1:${port}/postgres`, '-c', roles]);
    return { port, stop, ca: file, key: join(dir, 'key') };
  })();
  afterAll(async () => (await starting).stop('SIGQUIT'));
  const url = (port, query = '', host = '127.0.0.1') =>
    `postgres://ci:${encodeURIComponent(PASSWORD)}@${host}:${port}/postgres${query}`;
  const infra = (config, env = {}) =>
    resource({ source: { backend_type: 'pg', backend_config: { schema_name: `Odd "${unique()}`, ...config }, env } });
  const place = (port) => ({ PGHOST: '127.0.0.1', PGPORT: port, PGDATABASE: 'postgres', PGUSER: 'ci' });

  test.each([
    ['a URL, with TLS by default', ({ port }) => [{ conn_str: url(port) }]],
    [
      'key=value pairs and verify-full',
      ({ port, ca }) => [
        {
          conn_str: `host=127.0.0.1 port=${port} dbname=postgres user=ci password='p@ss: w\\'ord\\\\/' sslmode=verify-full sslrootcert=${ca}`,
        },
      ],
    ],
    ['PG* variables', ({ port }) => [{}, { ...place(port), PGPASSWORD: PASSWORD, PG_CONN_STR: 'sslmode=require' }]],
    [
      'a password file',
      ({ port }) => [
        { conn_str: 'sslmode=require' },
        {
          ...place(port),
          PGPASSFILE: fileOf({ content: "other:*:*:*:no\n*:*:*:ci:p@ss\\: w'ord\\\\/\n", mode: 0o600 }),
        },
      ],
    ],
    [
      'a client certificate',
      ({ port, ca, key }) => [
        { conn_str: `postgres://test@127.0.0.1:${port}/postgres` },
        { PGSSLCERT: ca, PGSSLKEY: key },
      ],
    ],
  ])('%s', async (_, arrange) => {
    const signedIn = infra(...arrange(await starting));
    const { version } = await signedIn.apply(holding('a'), { plan_only: true });
    expect(await signedIn.check()).toEqual([version]);
  });

  test('a wrong password, an unknown issuer and a wrong name are refused', async () => {
    const { port, ca } = await starting;
    const errorWith = async (conn_str) => (await infra({ conn_str }).failedCheck()).error;
    expect(await errorWith(url(port).replace('ci:', 'ci:x'))).toContain('password authentication failed');
    expect(await errorWith(url(port, '?sslmode=verify-ca'))).toContain('self-signed certificate');
    expect(await errorWith(url(port, `?sslmode=verify-full&sslrootcert=${ca}`, 'localhost'))).toContain(
      'does not match',
    );
  });
});
