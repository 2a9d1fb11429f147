import { expect, test } from '@jest/globals';
import { backendId, backendSecrets, withoutCredentials } from '../../../src/backends/credentials.ts';
import { BACKENDS_WITH_SECRETS } from '../../support/backend-secrets.ts';

test.each(BACKENDS_WITH_SECRETS)('the secrets of %s move out of its settings', (_, backend, secrets) => {
  const { config, env, files } = withoutCredentials(backend, {});
  expect(JSON.stringify(config)).not.toContain('hidden');
  for (const secret of secrets) expect(JSON.stringify([env, files])).toContain(secret);
});

test.each(BACKENDS_WITH_SECRETS)('the secrets of %s are known, to be masked', (_, backend, secrets) => {
  expect(backendSecrets(backend, {})).toEqual(expect.arrayContaining(secrets));
});

// Only one of the engines has each of these.
test.each([
  ['oci', ['private_key', 'private_key_password', 'sse_customer_key']],
  ['azurerm', ['customer_provided_key']],
])('on %s, %j stay out of a stored plan, and are masked', (type, keys) => {
  const backend = { type, config: Object.fromEntries(keys.map((key) => [key, `hidden-${key}`])) };
  expect(JSON.stringify(withoutCredentials(backend, {}).config)).not.toContain('hidden');
  expect(backendSecrets(backend, {})).toEqual(Object.values(backend.config));
});

test("a credential is refused where it would take the place of a provider's", () => {
  const backend = { type: 'azurerm', config: { access_key: 'a' } };
  expect(() => withoutCredentials(backend, { ARM_ACCESS_KEY: 'b' })).toThrow('ARM_ACCESS_KEY');
});

// Stored plans hold these ids. The values are those that the release with format 1 computes.
test.each([
  ['s3', { bucket: 'b', key: 'k', workspace_key_prefix: 'w', secret_key: 's' }, '0adc6c727213d2ad'],
  ['pg', { conn_str: 'postgres://u:p@h/d', schema_name: 's' }, 'fa42ab5e0bd27231'],
  ['gcs', { bucket: 'b', prefix: 'p' }, 'bc5318df8a89e92c'],
  ['azurerm', { storage_account_name: 'a', container_name: 'c', key: 'k' }, '2106bd474e2eaa54'],
  ['consul', { address: 'a', path: 'p' }, '1b6aeb95ab2e9668'],
  ['http', { address: 'a' }, '9c06f5a9e7331dc7'],
  ['kubernetes', { namespace: 'n', secret_suffix: 's' }, '96a055534d4d94ff'],
  ['oci', { bucket: 'b', namespace: 'n', key: 'k' }, 'a9b505ea3ed56c63'],
])('the id of %s with %j stays %s', (type, config, id) => {
  expect(backendId({ type, config })).toBe(id);
});

test('the apply of a plan that had its azurerm secret in the environment gets it there again', () => {
  const backend = { type: 'azurerm', config: { key: 'web', client_secret: 'hush' } };
  expect(withoutCredentials(backend, {}).env).toEqual({});
  const { config, env, files } = withoutCredentials(backend, {}, { throughEnv: true });
  expect({ config, env, files }).toEqual({ config: { key: 'web' }, env: { ARM_CLIENT_SECRET: 'hush' }, files: {} });
});
