import { expect, test } from '@jest/globals';
import { withoutCredentials } from '../../../src/backends/credentials.ts';
import { s3 } from '../../../src/backends/s3.ts';
import { assertSupportedVersion } from '../../../src/engine/find.ts';

const backend = { type: 's3', config: { bucket: 'b', key: 'k', access_key: 'id', secret_key: 'secret' } };
const setupFor = (version, config = {}, env = {}) =>
  s3.forEngine(
    withoutCredentials({ type: 's3', config: { ...backend.config, ...config } }, {}),
    'terraform',
    version,
    env,
  );

test.each(['1.5.6', '1.4.7', '0.15.5'])('Terraform %s is too old', (version) => {
  expect(() => assertSupportedVersion('terraform', version)).toThrow('1.5.7 or later is needed');
});

test.each(['1.5.7', '1.10.0', '1.16.0-beta1', '2.0.0'])('Terraform %s is supported', (version) => {
  expect(() => assertSupportedVersion('terraform', version)).not.toThrow();
});

test('only an engine before 1.6 needs other settings', () => {
  expect(setupFor('1.6.0')).toBeUndefined();
});

test.each([
  ['1.9.8', { use_lockfile: true }, {}, 'use_lockfile needs 1.10 or later'],
  ['1.5.7', { endpoints: {} }, {}, 'endpoints needs 1.6 or later. Before that, use endpoint.'],
  ['1.5.7', {}, { AWS_ACCESS_KEY_ID: 'other' }, 'another in AWS_ACCESS_KEY_ID needs 1.6 or later'],
])('%s refuses %j with %j', (version, config, env, message) => {
  expect(() => setupFor(version, config, env)).toThrow(message);
});
