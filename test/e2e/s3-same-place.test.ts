// Where the engine reaches S3 we reach the same place, and an error keeps the server's reason.
import { afterEach, expect, test } from '@jest/globals';
import { s3 } from '../support/backends.ts';
import { certificate } from '../support/certificate.ts';
import { behindProxy } from '../support/disturbances.ts';
import { isolated } from '../support/isolated.ts';
import { freshDir, writeFiles } from '../support/machine.ts';
import { startProxy } from '../support/proxy.ts';
import { holding, resource } from '../support/resource.ts';
import { KEYS } from '../support/servers.ts';

const proxies = [];
afterEach(() => {
  for (const proxy of proxies.splice(0)) proxy.stop();
});

const KEY_LINES = `aws_access_key_id = ${KEYS.accessKeyId}\naws_secret_access_key = ${KEYS.secretAccessKey}\n`;
const NO_KEYS = { access_key: null, secret_key: null };
const NOWHERE = 'endpoint_url = http://127.0.0.1:1\n';

test.each([
  [
    "a profile's endpoint_url and ca_bundle, beside keys in backend_config",
    (url, ca) => [{}, { '.aws/config': `[default]\nendpoint_url = ${url}\nca_bundle = ${ca}\n` }],
  ],
  [
    "a profile's services section, beside keys in backend_config",
    (url, ca) => [
      { profile: 'ci', custom_ca_bundle: ca },
      { '.aws/config': `[profile ci]\n${NOWHERE}services = own\n[services own]\ns3 =\n  endpoint_url = ${url}\n` },
    ],
  ],
  [
    'several shared files',
    (url, ca) => [
      { ...NO_KEYS, profile: 'ci', shared_config_files: ['~/b', '~/a'], shared_credentials_files: ['~/c', '~/d'] },
      {
        a: `[profile ci]\nendpoint_url = ${url}\nca_bundle = /missing\n`,
        b: `[profile ci]\n${NOWHERE}ca_bundle = ${ca}\n`,
        c: `[ci]\n${KEY_LINES}`,
        d: '[other]\n',
      },
    ],
  ],
])('%s', async (_, arrange) => {
  const tls = await certificate();
  const proxy = await startProxy(tls);
  proxies.push(proxy);
  const [config, files] = arrange(proxy.endpoint, tls.file);
  const env = { HOME: writeFiles(freshDir(), files), AWS_CONFIG_FILE: '' };
  const infra = resource(s3({ endpoints: null, max_retries: 1, ...config }), { env });
  await infra.apply(
    holding('a'),
    { plan_only: true },
    { wrapper: await isolated(proxy), env: { AWS_ENDPOINT_URL: undefined } },
  );
  expect(await infra.backend.workspaces()).toEqual(['prod']);
  expect((await infra.backend.journal('prod')).runs).toHaveLength(1);
});

test('a server that wants If-Match without quotes', async () => {
  const [infra, front] = await behindProxy();
  front.rule = ({ headers }) => headers['if-match']?.includes('"') && 412;
  expect((await infra.applyPlan(await infra.plan(holding('a')))).metadata.value).toBe('a');
});

test('a server that refuses every If-Match is quoted', async () => {
  const [infra, front] = await behindProxy();
  front.rule = ({ headers }) => headers['if-match'] && 412;
  expect((await infra.failedApply(holding('a'))).error).toContain('the server answered 412');
});

const xml = (code, message) => `<Error><Code>${code}</Code><Message>${message}</Message></Error>`;

test.each([
  ['AccessDenied', 'ci is not authorized to perform: kms:GenerateDataKey with an explicit deny', false],
  ['AccessDenied', 'ci is not authorized to perform: s3:GetObject with an explicit deny in a policy', false],
  ['AccessDenied', 'ci is not authorized to perform: s3:PutObjectAcl on resource', false],
  ['AccessDenied', 'ci is not authorized to perform: s3:GetObject because no policy allows it', true],
  ['RequestTimeTooSkewed', 'The difference between the request time and the current time is too large', false],
  ['ExpiredToken', 'The provided token has expired', false],
  [undefined, 'Blocked by the gateway', false],
])('a 403 %s keeps the words "%s", and lists our permissions: %s', async (code, message, listed) => {
  const [infra, front] = await behindProxy();
  front.rule = () => ({ status: 403, body: code ? xml(code, message) : message });
  const { error } = await infra.failedCheck();
  expect(error).toContain(message);
  expect(error.includes('s3:ListBucket on')).toBe(listed);
});
