// On gcs and azurerm, what cannot be compared with the engine's `init`. test/contract/sign-in/ has the ways to sign in.
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, describe, expect, test } from '@jest/globals';
import { openBackend } from '../../src/backends/backend.ts';
import { storeKey } from '../../src/backends/keys.ts';
import { resolveSource } from '../../src/options/source.ts';
import { APPLICATION, AZURE_SECRET, azurerm, azureToken, gcs, stopEmulators } from '../support/emulators.ts';
import { freshDir, script, writeFiles } from '../support/machine.ts';
import { holding, resource } from '../support/resource.ts';

afterAll(stopEmulators);

const fileOf = (content) => join(writeFiles(freshDir(), { file: content }), 'file');
const withSettings = (backend, config, env = {}) =>
  resource(backend, {
    backend_config: { ...backend.source.backend_config, ...config },
    env: { ...backend.source.env, ...env },
  });

describe('gcs', () => {
  const isStorage = ({ path }) => !/token|computeMetadata/.test(path);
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

  // These came with OpenTofu 1.12, so no engine that is installed takes them.
  const key = Buffer.alloc(32, 7).toString('base64');
  const storeOf = async (backend) =>
    (await openBackend(resolveSource({ ...backend.source, engine: 'opentofu' }))).store;

  test.each([
    [{ customer_provided_key: key }, { 'x-ms-encryption-key': key, 'x-ms-encryption-algorithm': 'AES256' }],
    [{ encryption_scope: 'states' }, { 'x-ms-encryption-scope': 'states' }],
  ])('%j protects what we write', async (config, headers) => {
    const backend = await azurerm(config);
    // Azurite has no such encryption, so the write ends here.
    backend.proxy.rule = ({ method }) => method === 'PUT' && { status: 201 };
    await (await storeOf(backend)).putIf(storeKey('prod'), { text: 'x' }, 'always');
    expect(backend.proxy.requests.at(-1)).toMatchObject({ method: 'PUT', headers });
  });

  test('a read gives customer_provided_key, unless the blob was written without it', async () => {
    const backend = await azurerm({ customer_provided_key: key });
    await backend.setJournal('prod', 'plain');
    const refusal = { status: 409, headers: { 'x-ms-error-code': 'BlobDoesNotUseCustomerSpecifiedEncryption' } };
    backend.proxy.rule = ({ headers }) => headers['x-ms-encryption-key'] && refusal;
    expect((await (await storeOf(backend)).get(storeKey('prod'), text)).value).toBe('plain');
    const keys = backend.proxy.requests.slice(-2).map(({ headers }) => headers['x-ms-encryption-key']);
    expect(keys).toEqual([key, undefined]);
  });

  test('on OpenTofu, use_oidc reads AZURE_FEDERATED_TOKEN_FILE', async () => {
    const backend = await azurerm({ ...APPLICATION, use_oidc: true });
    await withSettings(backend, {}, { AZURE_FEDERATED_TOKEN_FILE: fileOf('pod-token') })
      .with({ engine: 'opentofu' })
      .check();
    expect(backend.proxy.requests.findLast(isStorage).who).toBe('pod-token');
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
