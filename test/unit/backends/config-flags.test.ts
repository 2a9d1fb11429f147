import { expect, test } from '@jest/globals';
import { resolveBackends } from '../../../src/backends/backend.ts';
import { assertConfigFlags, withConfigFlags } from '../../../src/backends/config-flags.ts';
import { resolveSource } from '../../../src/options/source.ts';
import { freshDir, writeFiles } from '../../support/machine.ts';

const given = { type: 's3', config: { bucket: 'b', key: 'k', access_key: 'id', secret_key: 'secret' } };
const dir = writeFiles(freshDir(), {
  'place.hcl': 'workspace_key_prefix = "p"\nencrypt = true\nshared_config_files = ["/a"]\nkey = "other"',
  'place.json': '{"endpoints": {"s3": "e"}}',
  'role.hcl': 'assume_role = { role_arn = "r" }',
  'locks.hcl': 'dynamodb_table = "locks"\nkey = "k"',
});

/** What a put that stores its plan takes from these flags. */
function added(flags) {
  const env = { TF_CLI_ARGS_init: flags.replace(/(^| )/g, '$1-backend-config=').replace('DIR', dir) };
  const backend = withConfigFlags(given, env);
  assertConfigFlags(backend, env, dir, true);
  return Object.fromEntries(Object.entries(backend.config).filter(([key, value]) => given.config[key] !== value));
}

test.each([
  ['key=k', {}],
  ['dynamodb_table=locks', { dynamodb_table: 'locks' }],
  ['endpoint=first endpoint=last', { endpoint: 'last' }],
  ['DIR/place.hcl', { workspace_key_prefix: 'p', encrypt: true, shared_config_files: ['/a'] }],
  ['DIR/place.json', { endpoints: { s3: 'e' } }],
  ['locks.hcl', {}],
])('-backend-config=%s adds %j for our client', (flags, settings) => {
  expect(added(flags)).toEqual(settings);
});

test.each([
  ['key=other', 'Set key only in backend_config'],
  ['token=abcdefgh', 'Set token only in backend_config'],
  ['secret_key=secret', 'Set secret_key only in backend_config'],
  ['endpoints={s3=e}', 'Set endpoints in backend_config, as it is not a plain value'],
  ['DIR/role.hcl', 'Set assume_role in backend_config, as it is not a plain value'],
  ['place.hcl', 'Set workspace_key_prefix in backend_config: check and get need it'],
])('-backend-config=%s is refused', (flags, remedy) => {
  expect(() => added(flags)).toThrow(`TF_CLI_ARGS_init holds -backend-config, which cannot be used here. ${remedy}`);
});

test('a plan_store of the same type takes only its place from the flags', () => {
  const env = { TF_CLI_ARGS_init: '-backend-config=prefix=web -backend-config=kms_encryption_key=k' };
  const gcs = (bucket) => ({ backend_type: 'gcs', backend_config: { bucket } });
  const [, planStore] = resolveBackends(resolveSource({ ...gcs('states'), plan_store: gcs('plans'), env }));
  expect(planStore.config).toEqual({ bucket: 'plans', prefix: 'web' });
});
