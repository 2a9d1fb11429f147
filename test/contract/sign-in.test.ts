// The engine and our client get the same settings and the same stand-in, and must reach the same place as the same identity.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { execa } from 'execa';
import { withoutCredentials } from '../../src/backends/credentials.ts';
import { resolveSource } from '../../src/options/source.ts';
import { s3 } from '../support/backends.ts';
import { certificate, issuedCertificate } from '../support/certificate.ts';
import {
  APPLICATION,
  AZURE_KEY,
  AZURE_SECRET,
  azurerm,
  azureSas,
  GOOGLE_ACCOUNT,
  gcs,
  kept,
  stopEmulators,
  tls,
} from '../support/emulators.ts';
import { cleanEnv, freshDir, script, tool, unique, writeFiles } from '../support/machine.ts';
import { startProxy, startSocks, startTunnel } from '../support/proxy.ts';
import { resource, start } from '../support/resource.ts';
import { startPostgres } from '../support/servers.ts';

afterAll(stopEmulators);

const fileOf = (content) => join(writeFiles(freshDir(), { file: content }), 'file');
const withSettings = ({ source }, config = {}, env = {}) => ({
  ...source,
  backend_config: { ...source.backend_config, ...config },
  env: { ...source.env, ...env },
});
/** A server that answers by itself, and passes nothing on. */
const standIn = async (answer, certified = undefined) => kept(await startProxy(certified, { answer }));
const reply = (body, status = 200) => ({ status, body: typeof body === 'string' ? body : JSON.stringify(body) });

/** Runs the engine in a fresh directory, on a backend as `withoutCredentials` gives it. */
function engineOn({ type, config, env, files }, source) {
  const backend = JSON.stringify({ terraform: { backend: { [type]: {} } } });
  const cwd = writeFiles(freshDir(), { ...files, 'backend.tf.json': backend, 'given.json': JSON.stringify(config) });
  const options = { cwd, env: { ...cleanEnv(), HOME: cwd, ...source.env, ...env }, extendEnv: false, reject: false };
  const engine = tool(source.engine === 'opentofu' ? 'tofu' : 'terraform');
  const run = (...args) => execa(engine, args, options);
  return { run, init: () => run('init', '-no-color', '-backend-config=given.json') };
}

/**
 * Expects the same of the bare engine, of the engine as it is set up for a stored plan, and of our `check`. That is
 * `expected`, from `observe`, which is asked after each and must forget what it has told. Or each fails, we with `refusal`.
 */
async function expectAlike(source, observe, expected, refusal = undefined) {
  const given = resolveSource(source).backend;
  const forStoredPlan = withoutCredentials(given, source.env, { engine: source.engine });
  const setups =
    JSON.stringify(forStoredPlan.config) === JSON.stringify(given.config) ? { given } : { given, forStoredPlan };
  for (const [side, setup] of Object.entries(setups)) {
    const { failed, stderr } = await engineOn(setup, source).init();
    expect({ side, failure: failed && stderr, seen: observe() }).toEqual({
      side,
      failure: refusal ? expect.any(String) : false,
      seen: expected,
    });
  }
  const { code, log } = await start('check', { source: { env_name: 'prod', ...source } }).done;
  expect({ side: 'ours', failure: code !== 0 && log, seen: observe() }).toEqual({
    side: 'ours',
    failure: refusal ? expect.stringContaining(refusal) : false,
    seen: expected,
  });
}

/** The different things that `pick` finds in a server's requests since it was last asked. */
const watching = (server, pick) => () => [
  ...new Set(server.requests.splice(0).flatMap((request) => pick(request) || [])),
];

describe('s3', () => {
  const NO_KEYS = { access_key: null, secret_key: null };
  const ROLE = 'arn:aws:iam::123456789012:role/ci';
  const signerOf = ({ headers }) => /Credential=([^/]+)/.exec(headers.authorization)?.[1];
  const temporary = (AccessKeyId) => ({
    AccessKeyId,
    SecretAccessKey: 'temporary-secret',
    Expiration: '2099-01-01T00:00:00Z',
  });
  const keyLines = (id) => `aws_access_key_id=${id}\naws_secret_access_key=profile-secret\n`;
  const withConfig = (config, files = {}) => {
    const HOME = writeFiles(freshDir(), { config, ...files });
    return { HOME, AWS_CONFIG_FILE: join(HOME, 'config') };
  };

  /** An empty bucket that takes any signature. */
  const bucket = (certified = undefined) =>
    standIn(
      ({ path }) =>
        path.includes('list-type') ? reply('<ListBucketResult/>') : reply('<Error><Code>NoSuchKey</Code></Error>', 404),
      certified,
    );

  /** The id of the keys that it gives is `<who asked>><role>`. */
  const sts = () =>
    standIn(async (request) => {
      request.form = Object.fromEntries(new URLSearchParams(String(await request.body())));
      const { Action, RoleArn, WebIdentityToken = signerOf(request) } = request.form;
      const keys = { ...temporary(`${WebIdentityToken}>${RoleArn.split('/')[1]}`), SessionToken: 'token' };
      const fields = Object.entries(keys).map(([name, value]) => `<${name}>${value}</${name}>`);
      return reply(
        `<${Action}Response><${Action}Result><Credentials>${fields.join('')}</Credentials></${Action}Result></${Action}Response>`,
      );
    });

  /** An instance's metadata service, which insists on a session token. `disturb` may answer in its place. */
  async function instance(disturb = () => undefined) {
    const { endpoint } = await standIn(async (request) => {
      const { method, path, headers } = request;
      const fault = await disturb(request);
      if (fault) return reply('', fault);
      if (method === 'PUT')
        return { ...reply('session'), headers: { 'x-aws-ec2-metadata-token-ttl-seconds': '21600' } };
      if (!headers['x-aws-ec2-metadata-token']) return reply('', 401);
      return reply(path.endsWith('/worker') ? { Code: 'Success', ...temporary('instance'), Token: 'token' } : 'worker');
    });
    return [
      { ...NO_KEYS, skip_metadata_api_check: null },
      { AWS_EC2_METADATA_DISABLED: 'false', AWS_EC2_METADATA_SERVICE_ENDPOINT: endpoint },
    ];
  }

  const isForKeys = ({ path }) => path.endsWith('/worker');
  const isForToken = ({ method }) => method === 'PUT';

  /** Disturbs the first such request of the engine, and the first of ours. */
  function firstOfEach(matches, disturb) {
    const agents = new Set();
    return (request) => {
      const agent = request.headers['user-agent'];
      if (!matches(request) || agents.has(agent)) return undefined;
      agents.add(agent);
      return disturb();
    };
  }

  async function sso() {
    const url = 'https://sso.test/start';
    const config = `[default]\nsso_start_url=${url}\nsso_region=eu-west-1\nsso_account_id=1\nsso_role_name=ci\n`;
    const cache = `.aws/sso/cache/${createHash('sha1').update(url).digest('hex')}.json`;
    const env = withConfig(config, {
      [cache]: JSON.stringify({ accessToken: 'person', expiresAt: '2099-01-01T00:00:00Z' }),
    });
    const answer = ({ headers }) => {
      const accessKeyId = `${headers['x-amz-sso_bearer_token']}@${headers.host.replace(/:\d+$/, '')}`;
      return reply({
        roleCredentials: { accessKeyId, secretAccessKey: 'secret', sessionToken: 'token', expiration: 4e12 },
      });
    };
    return { env, answer };
  }

  async function onBucket([config, env, engine]) {
    const [server, tokens] = await Promise.all([bucket(), sts()]);
    const endpoints = { s3: server.endpoint, sts: tokens.endpoint, ...config.endpoints };
    const source = { ...withSettings(s3(), { max_retries: 1, ...config, endpoints }, env), engine };
    return { source, server, tokens };
  }

  test.each([
    [
      'keys, beside others in env',
      () => [{ access_key: 'own' }, { AWS_ACCESS_KEY_ID: 'provider', AWS_SECRET_ACCESS_KEY: 'provider-secret' }],
      'own',
    ],
    [
      'keys in env, which beat AWS_PROFILE',
      () => [
        NO_KEYS,
        {
          ...withConfig(`[profile ci]\n${keyLines('ci')}`),
          AWS_PROFILE: 'ci',
          AWS_ACCESS_KEY_ID: 'env',
          AWS_SECRET_ACCESS_KEY: 'env-secret',
        },
      ],
      'env',
    ],
    [
      'a profile, which beats keys in env',
      () => [
        { ...NO_KEYS, profile: 'ci', shared_credentials_files: [fileOf(`[ci]\n${keyLines('ci')}`)] },
        { AWS_ACCESS_KEY_ID: 'provider', AWS_SECRET_ACCESS_KEY: 'provider-secret' },
      ],
      'ci',
    ],
    [
      'web identity',
      () => [{ ...NO_KEYS, assume_role_with_web_identity: { role_arn: ROLE, web_identity_token: 'inline' } }],
      'inline>ci',
    ],
    [
      'web identity in env',
      () => [NO_KEYS, { AWS_ROLE_ARN: ROLE, AWS_WEB_IDENTITY_TOKEN_FILE: fileOf('file') }],
      'file>ci',
    ],
    [
      "a profile's role, after its web identity",
      () => [
        NO_KEYS,
        withConfig(
          `[default]\nrole_arn=${ROLE}2\nsource_profile=web\n[profile web]\nrole_arn=${ROLE}\nweb_identity_token_file=${fileOf('file')}`,
        ),
      ],
      'file>ci>ci2',
    ],
    [
      'credential_process, which sees env',
      () => {
        const command = fileOf(script(`printf '${JSON.stringify({ ...temporary('%s'), Version: 1 })}' "$WORD"`));
        return [
          NO_KEYS,
          { ...withConfig(`[profile ci]\ncredential_process = ${command}`), AWS_PROFILE: 'ci', WORD: 'program' },
        ];
      },
      'program',
    ],
    [
      'SSO in its own region',
      async () => {
        const { env, answer } = await sso();
        const certified = await certificate('portal.sso.eu-west-1.amazonaws.com');
        const { url } = kept(await startTunnel((await standIn(answer, certified)).port));
        return [
          NO_KEYS,
          { ...env, HTTPS_PROXY: url, SSL_CERT_FILE: certified.file, AWS_IGNORE_CONFIGURED_ENDPOINT_URLS: 'true' },
        ];
      },
      'person@portal.sso.eu-west-1.amazonaws.com',
    ],
    [
      'SSO at endpoints.sso, from shared_config_files',
      async () => {
        const { env, answer } = await sso();
        const endpoints = { sso: (await standIn(answer)).endpoint };
        return [{ ...NO_KEYS, endpoints, shared_config_files: [env.AWS_CONFIG_FILE] }, { HOME: env.HOME }];
      },
      'person@127.0.0.1',
    ],
    [
      "a container's role",
      async () => {
        const { endpoint } = await standIn(({ headers }) =>
          reply({ ...temporary(headers.authorization), Token: 'token' }),
        );
        return [
          NO_KEYS,
          { AWS_CONTAINER_AUTHORIZATION_TOKEN: 'container', AWS_CONTAINER_CREDENTIALS_FULL_URI: endpoint },
        ];
      },
      'container',
    ],
    [
      'an instance role, under a profile that names no identity',
      async () => {
        const [config, env] = await instance();
        return [
          { ...config, profile: 'ci' },
          { ...env, ...withConfig('[profile ci]\nregion = eu-west-1') },
        ];
      },
      'instance',
    ],
    [
      'an instance role, under an AWS_DEFAULT_PROFILE that is missing',
      async () => {
        const [config, env] = await instance();
        return [config, { ...env, AWS_DEFAULT_PROFILE: 'absent' }];
      },
      'instance',
    ],
    ['an instance role after a 503', () => instance(firstOfEach(isForKeys, () => 503)), 'instance'],
    [
      "an instance role after a 503 for the session's token",
      () => instance(firstOfEach(isForToken, () => 503)),
      'instance',
    ],
    [
      'an instance role whose first answer is slow',
      () => instance(firstOfEach(isForKeys, () => setTimeout(2000))),
      'instance',
    ],
    [
      '-backend-config in TF_CLI_ARGS_init',
      () => [
        NO_KEYS,
        { ...withConfig(`[profile ci]\n${keyLines('flag')}`), TF_CLI_ARGS_init: '-backend-config=profile=ci' },
      ],
      'flag',
    ],
  ])('%s', async (_, arrange, who) => {
    const { source, server } = await onBucket(await arrange());
    await expectAlike(source, watching(server, signerOf), [who]);
  });

  test.each([
    ['a missing profile', { profile: 'absent' }, {}, 'profile "absent" is in none'],
    ['a missing AWS_PROFILE', {}, { AWS_PROFILE: 'absent' }, 'profile "absent" is in none'],
    ['a profile whose program fails', { profile: 'ci' }, {}, 'no-session'],
    ['skip_metadata_api_check', { skip_metadata_api_check: true }, {}, 'rules out an instance role'],
    ['AWS_EC2_METADATA_DISABLED', {}, { AWS_EC2_METADATA_DISABLED: 'true' }, 'rules out an instance role'],
  ])('%s is an error, though the instance has a role', async (_, config, env, refusal) => {
    const [onInstance, instanceEnv] = await instance();
    const profile = withConfig(`[profile ci]\ncredential_process = ${fileOf(script('echo no-session >&2; exit 1'))}`);
    const { source, server } = await onBucket([
      { ...onInstance, ...config },
      { ...instanceEnv, ...profile, ...env },
    ]);
    await expectAlike(source, watching(server, signerOf), [], refusal);
  });

  const role = { role_arn: ROLE, session_name: 'named', external_id: 'outside' };
  const policy = 'arn:aws:iam::123456789012:policy/states';
  test.each([
    [
      'terraform',
      {
        assume_role: {
          ...role,
          duration: '30m',
          policy_arns: [policy],
          tags: { team: 'web' },
          transitive_tag_keys: ['team'],
        },
      },
    ],
    [
      'opentofu',
      {
        ...role,
        assume_role_duration_seconds: 1800,
        assume_role_policy_arns: [policy],
        assume_role_tags: { team: 'web' },
        assume_role_transitive_tag_keys: ['team'],
      },
    ],
  ])("on %s, all of a role's settings reach STS", async (engine, config) => {
    const { source, tokens } = await onBucket([config, {}, engine]);
    const form = {
      ...{
        Action: 'AssumeRole',
        Version: '2011-06-15',
        RoleArn: ROLE,
        RoleSessionName: 'named',
        ExternalId: 'outside',
      },
      ...{ DurationSeconds: '1800', 'PolicyArns.member.1.arn': policy, 'TransitiveTagKeys.member.1': 'team' },
      ...{ 'Tags.member.1.Key': 'team', 'Tags.member.1.Value': 'web' },
    };
    await expectAlike(source, () => tokens.requests.splice(0).at(-1).form, form);
  });

  test.each([
    ['SSL_CERT_FILE', (file) => [{}, { SSL_CERT_FILE: file }]],
    [
      'SSL_CERT_DIR',
      (file) => [{}, { SSL_CERT_DIR: `/missing:${writeFiles(freshDir(), { ca: readFileSync(file) })}` }],
    ],
    ['custom_ca_bundle', (file) => [{ custom_ca_bundle: file }]],
  ])('an issuing CA is trusted without its root, through %s', async (_, arrange) => {
    const certified = await issuedCertificate();
    const server = await bucket(certified);
    const source = withSettings(s3({ endpoints: { s3: server.endpoint }, max_retries: 1 }), ...arrange(certified.file));
    await expectAlike(
      source,
      watching(server, () => 'reached'),
      ['reached'],
    );
  });

  test.each([
    ['HTTPS_PROXY', 'proxy', ({ http }) => [{}, { HTTPS_PROXY: http }]],
    ['a SOCKS proxy', 'proxy', ({ socks }) => [{}, { HTTPS_PROXY: socks }]],
    [
      'a SOCKS proxy, which looks the name up',
      'proxy',
      ({ socks }) => [{ endpoints: { s3: 'https://s3.localhost:1' } }, { HTTPS_PROXY: socks }],
    ],
    ['a network in NO_PROXY', 'direct', ({ http }) => [{}, { HTTPS_PROXY: http, NO_PROXY: '0.0.0.0/8' }]],
    [
      'a network with a mask in NO_PROXY',
      'proxy',
      ({ http }) => [{}, { HTTPS_PROXY: http, NO_PROXY: '0.0.0.0/255.0.0.0' }],
    ],
    ['http_proxy on Terraform', 'proxy', ({ http }) => [{ http_proxy: http }]],
    [
      'http_proxy on Terraform, beside HTTPS_PROXY',
      'proxy',
      ({ http }) => [{ http_proxy: 'http://127.0.0.1:1' }, { HTTPS_PROXY: http }],
    ],
    ['http_proxy on OpenTofu', 'direct', ({ http }) => [{ http_proxy: http }, {}, 'opentofu']],
  ])('with %s, HTTPS goes: %s', async (_, route, arrange) => {
    const servers = { direct: await bucket(await tls()), proxy: await bucket(await tls()) };
    const http = kept(await startTunnel(servers.proxy.port)).url;
    const socks = kept(await startSocks(servers.proxy.port)).url;
    const [config, env, engine] = arrange({ http, socks });
    // This address leads to loopback, and unlike 127.0.0.1 it may be proxied.
    const backend = s3({ endpoints: { s3: `https://0.0.0.0:${servers.direct.port}` }, insecure: true, max_retries: 1 });
    const reached = () => Object.keys(servers).filter((name) => servers[name].requests.splice(0).length > 0);
    await expectAlike({ ...withSettings(backend, config, env), engine }, reached, [route]);
  });
});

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

describe('pg, on a server that wants TLS and a password or a certificate', () => {
  const PASSWORD = "p@ss: w'ord\\/";
  const server = {};
  beforeAll(async () => {
    const { key, cert, file, dir } = await tls();
    const hba =
      'hostssl all tf 127.0.0.1/32 trust\nhostssl all test 127.0.0.1/32 cert\nhostssl all all 127.0.0.1/32 scram-sha-256\n';
    const files = { 'server.key': key, 'server.crt': cert, 'pg_hba.conf': hba };
    const { port, stop } = await startPostgres({ files, settings: ['ssl=on', 'ssl_ca_file=server.crt'] });
    const roles = `create user ci superuser password $$${PASSWORD}$$; create user test superuser`;
    await execa(tool('psql'), [`postgres://tf@127.0.0.1:${port}/postgres`, '-c', roles]);
    Object.assign(server, { port, stop, ca: file, key: join(dir, 'key') });
  });
  afterAll(() => server.stop('SIGQUIT'));
  const url = (port, query = '', host = '127.0.0.1') =>
    `postgres://ci:${encodeURIComponent(PASSWORD)}@${host}:${port}/postgres${query}`;
  const formatted = (port) => `port=${port} dbname=postgres user=ci`;
  const sourceWith = (config, env = {}, engine = undefined) => ({
    backend_type: 'pg',
    backend_config: { schema_name: `Odd "${unique()}`, ...config },
    env,
    engine,
  });
  const checked = (source) => resource({ source }, { env_name: 'default' }).check();

  /** Has the engine write a state as it is set up for a stored plan, and gives its lineage. */
  async function written(source) {
    const engine = engineOn(withoutCredentials({ type: 'pg', config: source.backend_config }, source.env), source);
    const state = { version: 4, serial: 1, lineage: unique(), outputs: { a: { value: 'a', type: 'string' } } };
    expect((await engine.init()).stderr).toBe('');
    expect((await engine.run('state', 'push', '-force', fileOf(JSON.stringify(state)))).stderr).toBe('');
    return JSON.parse((await engine.run('state', 'pull')).stdout).lineage;
  }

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
    ["OpenTofu's table_name", ({ port }) => [{ conn_str: url(port), table_name: 'own' }, {}, 'opentofu']],
    [
      'a file in -backend-config',
      ({ port }) => [
        { schema_name: undefined },
        { TF_CLI_ARGS_init: `-backend-config=${fileOf(`conn_str = "${url(port)}"\nschema_name = "filed"`)}` },
      ],
    ],
  ])('%s', async (_, arrange) => {
    const source = sourceWith(...arrange(server));
    const lineage = await written(source);
    expect(await checked(source)).toMatchObject([{ lineage }]);
  });

  // No engine that is installed takes these, so the state is written under other settings.
  test.each([
    ['passfile', (port) => `${formatted(port)} host=127.0.0.1 passfile=${fileOf("*:*:*:ci:p@ss\\: w'ord\\\\/\n")}`],
    ['hostaddr', (port) => url(port, '?hostaddr=127.0.0.1&target_session_attrs=read-write', 'db.localhost')],
  ])('we follow %s, as OpenTofu 1.12 does', async (_, connStr) => {
    const { port } = server;
    const source = sourceWith({ conn_str: url(port) });
    const lineage = await written(source);
    expect(await checked(withSettings({ source }, { conn_str: connStr(port) }))).toMatchObject([{ lineage }]);
  });

  test.each([
    ['a wrong password', ({ port }) => url(port).replace('ci:', 'ci:x'), 'password authentication failed'],
    ['an unknown issuer', ({ port }) => url(port, '?sslmode=verify-ca'), 'self-signed certificate'],
    [
      'a wrong name',
      ({ port, ca }) => url(port, `?sslmode=verify-full&sslrootcert=${ca}`, 'localhost'),
      'does not match',
    ],
  ])('%s is refused', async (_, connStr, refusal) => {
    await expectAlike(sourceWith({ conn_str: connStr(server) }), () => undefined, undefined, refusal);
  });

  test.each(['postgres://ci@127.0.0.1:1,127.0.0.1:2/postgres', 'host=127.0.0.1,127.0.0.1 port=1'])(
    'we refuse the several hosts in %s',
    async (conn_str) => {
      expect((await start('check', { source: { env_name: 'prod', ...sourceWith({ conn_str }) } }).done).log).toContain(
        'lists several hosts',
      );
    },
  );
});
