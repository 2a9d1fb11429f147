import { expect, test } from '@jest/globals';
import { completeSettings } from '../../../../src/backends/s3/profile.ts';
import { freshDir, writeFiles } from '../../../support/machine.ts';

const CONFIG = `[default]
endpoint_url = http://default
[profile plain]
endpoint_url = http://plain # a comment
ca_bundle = /ca.pem
region = eu-west-3
[profile served]
endpoint_url = http://plain
services = mine
[profile ignoring]
endpoint_url = http://plain
ignore_configured_endpoint_urls = TRUE
[unprefixed]
endpoint_url = http://unprefixed
[services mine]
sts =
  endpoint_url = http://sts
s3 =
  endpoint_url = http://service
`;

function complete(settings, env = {}, config = CONFIG) {
  const HOME = writeFiles(freshDir(), {
    '.aws/config': config,
    a: '[default]\nendpoint_url = http://a\n',
    b: '[default]\nendpoint_url = http://b\n',
  });
  return completeSettings({ bucket: 'b', key: 'k', ...settings }, { HOME, ...env });
}

test.each([
  [{}, {}, 'http://default'],
  [{ profile: 'plain' }, { AWS_PROFILE: 'served' }, 'http://plain'],
  [{}, { AWS_PROFILE: 'served' }, 'http://service'],
  [{}, { AWS_DEFAULT_PROFILE: 'plain' }, 'http://plain'],
  [{ profile: 'unprefixed' }, {}, undefined],
  [{ profile: 'served' }, { AWS_ENDPOINT_URL: 'http://all' }, 'http://all'],
  [{}, { AWS_ENDPOINT_URL: 'http://all', AWS_S3_ENDPOINT: 'older' }, 'https://older'],
  [{ endpoint: 'http://own' }, { AWS_ENDPOINT_URL_S3: 'http://s3' }, 'http://own'],
  [{ profile: 'ignoring' }, { AWS_ENDPOINT_URL: 'http://all' }, undefined],
  [{ profile: 'ignoring' }, { AWS_ENDPOINT_URL_S3: 'http://s3' }, 'http://s3'],
  [{ profile: 'ignoring' }, { AWS_IGNORE_CONFIGURED_ENDPOINT_URLS: 'false' }, 'http://plain'],
  [{}, { AWS_IGNORE_CONFIGURED_ENDPOINT_URLS: 'true' }, undefined],
  [{ shared_config_files: ['~/b', '~/a', '~/missing'] }, {}, 'http://a'],
  [{ profile: 'served' }, { AWS_ENDPOINT_URL: '' }, 'http://plain'],
  [{ shared_credentials_files: ['$HOME/a'] }, {}, 'http://default'],
  [{ shared_credentials_files: ['$HOME/a'] }, { AWS_CONFIG_FILE: '/dev/null' }, 'http://a'],
  [{}, { AWS_SHARED_CONFIG_FILE: '~/a', AWS_CONFIG_FILE: '~/b' }, 'http://a'],
])('%j with %j leads to %s', (settings, env, endpoint) => {
  expect(complete(settings, env).endpoints.s3).toBe(endpoint);
});

test('STS has its own entry among the services', () => {
  expect(complete({ profile: 'served' }).endpoints.sts).toBe('http://sts');
});

test('the region and the CA come from the profile', () => {
  expect(complete({ profile: 'plain' })).toMatchObject({ region: 'eu-west-3', custom_ca_bundle: '/ca.pem' });
});

test('a BOM and CRLF change nothing', () => {
  expect(complete({}, {}, `\uFEFF${CONFIG.replaceAll('\n', '\r\n')}`).endpoints.s3).toBe('http://default');
});
