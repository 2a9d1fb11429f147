import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { afterAll, describe, test } from '@jest/globals';
import { expectAlike, fileOf, reply, standIn, watching, withSettings } from '../../support/alike.ts';
import { s3 } from '../../support/backends.ts';
import { certificate, issuedCertificate } from '../../support/certificate.ts';
import { kept, stopEmulators, tls } from '../../support/emulators.ts';
import { freshDir, script, writeFiles } from '../../support/machine.ts';
import { startSocks, startTunnel } from '../../support/proxy.ts';

afterAll(stopEmulators);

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
