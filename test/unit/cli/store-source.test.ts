import { expect, test } from '@jest/globals';
import { sourceToRead } from '../../../src/cli/store-source.ts';
import { readVariableFlags } from '../../../src/cli/variables.ts';

const fill = await readVariableFlags({ var: ['known=k', 'type=s3'] });
const s3 = { env_name: 'prod', backend_type: 's3', backend_config: { bucket: 'b', key: 'k' } };
const withKeys = { ...s3, backend_config: { ...s3.backend_config, access_key: 'a', secret_key: '((known))' } };
const on = (backend_type, backend_config = {}) => ({ env_name: 'prod', backend_type, backend_config });

test.each([
  ['vars', { ...s3, vars: { password: '((x))' } }],
  ['all of vars', { ...s3, vars: '((x))' }],
  ['keys for SSH', { ...s3, private_key: '((x))', ssh: { private_key: '((x))' } }],
  ['the guard', { ...s3, guard: { approvers: ['((x))'] }, keep: '((x))' }],
  ["another provider's token", { ...s3, env: { DD_API_KEY: '((x))', TF_VAR_a: '((x))' } }],
  ["the provider's AWS keys, beside the backend's own", { ...withKeys, env: { AWS_SECRET_ACCESS_KEY: '((x))' } }],
  ["the provider's Google key", { ...on('gcs', { credentials: 'c' }), env: { GOOGLE_CREDENTIALS: '((x))' } }],
  ["the provider's Azure secret", { ...on('azurerm', { access_key: 'a' }), env: { ARM_CLIENT_SECRET: '((x))' } }],
  ['AWS keys, on another backend', { ...on('pg'), env: { AWS_SECRET_ACCESS_KEY: '((x))' } }],
  ['the engine, where none is started', { ...s3, engine: '((x))', engine_path: '((x))' }],
])('reading needs no value for %s', (_, source) => {
  const read = sourceToRead(source, fill, 'plans');
  expect(read).toMatchObject({ env_name: 'prod', backend_type: source.backend_type });
  expect(JSON.stringify(read)).not.toContain('((');
});

test.each([
  ['a setting of the backend', on('s3', { bucket: '((x))' })],
  ['the name', { ...s3, env_name: '((x))' }],
  ['keys that the backend signs in with', { ...s3, backend_type: '((type))', env: { AWS_ACCESS_KEY_ID: '((x))' } }],
  ["the backend's endpoint", { ...withKeys, env: { AWS_ENDPOINT_URL_S3: '((x))' } }],
  ['a proxy', { ...s3, env: { https_proxy: '((x))' } }],
  ['all of env, which may hold those', { ...s3, env: '((x))' }],
  ["the plan store's password", { ...on('http'), plan_store: { backend_type: 'pg' }, env: { PGPASSWORD: '((x))' } }],
  ['the engine, where it reads the store', { ...on('consul'), engine: '((x))' }],
  ['the whole source', '((x))'],
])('reading asks for %s, and for nothing else', (_, source) => {
  const given = typeof source === 'string' ? source : { ...source, vars: { a: '((other))' } };
  expect(() => sourceToRead(given, fill, 'journals')).toThrow('These variables have no value: x.');
});

test.each([
  ['encryption_key', { ...s3, encryption_key: '((x))' }],
  ["the states' backend", { ...on('http', { password: '((x))' }), plan_store: { backend_type: 's3' } }],
])('only plans need %s', (_, source) => {
  expect(sourceToRead(source, fill, 'journals')).toMatchObject({ backend_type: 's3' });
  expect(() => sourceToRead(source, fill, 'plans')).toThrow('no value: x.');
});

test('what has a value is kept', () => {
  const read = sourceToRead({ ...s3, keep: 3, env: { A: '((known))', B: '((x))' } }, fill, 'journals');
  expect(read).toEqual({ ...s3, keep: 3, env: { A: 'k' } });
});
