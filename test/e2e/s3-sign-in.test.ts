import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterEach, expect, test } from '@jest/globals';
import { execa } from 'execa';
import { s3 } from '../support/backends.ts';
import { certificate } from '../support/certificate.ts';
import { cleanEnv, freshDir, listen, project, unique, writeFiles } from '../support/machine.ts';
import { startProxy } from '../support/proxy.ts';
import { holding, repo, resource, running, trace } from '../support/resource.ts';
import { KEYS, s3Client, startMinio } from '../support/servers.ts';
import { storedBytes } from '../support/stored.ts';

const NO_KEYS = { access_key: null, secret_key: null };
const cleanUps = [];
afterEach(() => Promise.all(cleanUps.splice(0).map((cleanUp) => cleanUp())));

async function proxied(tls) {
  const proxy = await startProxy(tls);
  cleanUps.push(proxy.stop);
  return proxy;
}

async function standIn(handle) {
  const server = createServer(async (request, response) =>
    response.end(handle(request, new URLSearchParams(await text(request)))),
  );
  cleanUps.push(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${await listen(server)}`;
}

/** A stand-in for STS that hands out MinIO's own keys. */
async function sts() {
  return standIn((_, form) => {
    const action = form.get('Action');
    const keys = `<AccessKeyId>${KEYS.accessKeyId}</AccessKeyId><SecretAccessKey>${KEYS.secretAccessKey}</SecretAccessKey><SessionToken></SessionToken>`;
    return `<${action}Response><${action}Result><Credentials>${keys}<Expiration>2099-01-01T00:00:00Z</Expiration></Credentials></${action}Result></${action}Response>`;
  });
}

/** The engine writes a state, and the resource, signed in the same way, reads it and writes beside it. */
async function works(config, env = {}) {
  const infra = resource(s3(config), { env });
  const { version } = await infra.apply(holding('a'));
  expect(Number(version.serial)).toBe((await infra.backend.state('prod')).serial);
  return infra;
}

test("the backend's secret rotates between plan and apply, while env holds a provider's keys", async () => {
  const [first, second] = ['first-backend-secret', 'second-backend-secret'].map((secretAccessKey) => ({
    accessKeyId: 'user',
    secretAccessKey,
  }));
  let minio = await startMinio({ keys: first });
  cleanUps.push(() => minio.stop());
  const { endpoint, dir } = minio;
  const key = `${unique()}/state`;
  const seen = trace();
  const infra = (keys) =>
    resource(
      s3(
        { key, endpoints: { s3: endpoint }, access_key: 'user', secret_key: keys.secretAccessKey },
        s3Client(endpoint, keys),
      ),
      {
        env: { AWS_ACCESS_KEY_ID: 'provider', AWS_SECRET_ACCESS_KEY: 'provider-secret' },
      },
    );
  const plan = await infra(first).plan(repo(running('it', seen.echo('$AWS_ACCESS_KEY_ID'))));
  await minio.stop();
  minio = await startMinio({ dir, port: new URL(endpoint).port, keys: second });
  await infra(second).applyPlan(plan);
  await infra(second).apply(holding('direct'));
  expect(seen.lines()).toEqual(['provider']);
  const bytes = await storedBytes(infra(second).backend);
  expect(bytes).toContain('concourse-credentials');
  expect(bytes).not.toMatch(/backend-secret|provider-secret/);
});

test('keys in env, the older endpoint and path style, and workspace_key_prefix', async () => {
  const config = {
    ...NO_KEYS,
    endpoints: null,
    endpoint: process.env.TEST_S3,
    use_path_style: null,
    force_path_style: 'true',
    workspace_key_prefix: unique(),
  };
  const env = { AWS_ACCESS_KEY_ID: KEYS.accessKeyId, AWS_SECRET_ACCESS_KEY: KEYS.secretAccessKey };
  const infra = await works(config, env);
  const [version] = await infra.with({ env_name: null, env_pattern: '*' }).check();
  expect((await infra.with({ env: null }).get(version, { env })).json('metadata')).toEqual({ value: 'a' });
});

test("a role from MinIO's own STS, whose keys come with a token", async () => {
  const proxy = await proxied();
  await works({
    endpoints: { s3: proxy.endpoint, sts: process.env.TEST_S3 },
    assume_role: { role_arn: 'arn:aws:iam::123456789012:role/ci', duration: '1h' },
  });
  expect(proxy.requests.filter(({ headers }) => !headers['x-amz-security-token'])).toEqual([]);
});

test('a token beside the keys is sent', async () => {
  const proxy = await proxied();
  await resource(s3({ endpoints: { s3: proxy.endpoint }, token: 'session-token' })).failedCheck();
  expect(proxy.ours()[0].headers['x-amz-security-token']).toBe('session-token');
});

test('a web identity token is not stored', async () => {
  const role = { role_arn: 'arn:aws:iam::123456789012:role/web', web_identity_token: 'inline-token' };
  const endpoints = { s3: process.env.TEST_S3, sts: await sts() };
  const infra = resource(s3({ ...NO_KEYS, endpoints, assume_role_with_web_identity: role }));
  await infra.applyPlan(await infra.plan(holding('a')));
  expect(await storedBytes(infra.backend)).not.toContain('inline-token');
});

test("status does not send one resource's token to the server of another", async () => {
  const [first, second] = await Promise.all([proxied(), proxied()]);
  const keys = { AWS_ACCESS_KEY_ID: KEYS.accessKeyId, AWS_SECRET_ACCESS_KEY: KEYS.secretAccessKey };
  const on = ({ endpoint }, name, env) => {
    const { source } = resource(s3({ ...NO_KEYS, endpoints: { s3: endpoint } }), { env });
    return { name, type: 'terraform', source };
  };
  const resources = [on(first, 'first', { ...keys, AWS_SESSION_TOKEN: 'first-token' }), on(second, 'second', keys)];
  const cwd = writeFiles(freshDir(), { 'pipeline.yml': JSON.stringify({ resources, jobs: [] }) });
  const options = { cwd, env: cleanEnv(), extendEnv: false, reject: false };
  await execa(join(project, 'dist/concourse-terraform'), ['status', 'pipeline.yml'], options);
  const tokensAt = (proxy) => [...new Set(proxy.ours().map(({ headers }) => headers['x-amz-security-token']))];
  expect(tokensAt(first)).toEqual(['first-token']);
  expect(tokensAt(second)).toEqual([undefined]);
});

test('AWS_EC2_METADATA_DISABLED in env keeps us from the metadata service', async () => {
  const asked = [];
  const backend = s3({
    ...NO_KEYS,
    skip_metadata_api_check: null,
    ec2_metadata_service_endpoint: await standIn(({ url }) => void asked.push(url)),
  });
  await resource(backend, { env: { AWS_EC2_METADATA_DISABLED: 'true' } }).failedCheck();
  expect(asked).toEqual([]);
  await resource(backend, { env: { AWS_EC2_METADATA_DISABLED: 'false' } }).failedCheck();
  expect(asked).not.toEqual([]);
});

test('a proxy, unless no_proxy names the host', async () => {
  const proxy = await proxied();
  const endpoints = { s3: process.env.TEST_S3.replace('127.0.0.1', 's3.localhost') };
  const infra = await works({ endpoints, http_proxy: proxy.endpoint });
  expect(proxy.ours().length).toBeGreaterThan(0);
  const throughEnv = infra.with({
    backend_config: { ...infra.source.backend_config, http_proxy: null, max_retries: 0 },
  });
  proxy.requests.length = 0;
  await throughEnv.with({ env: { http_proxy: proxy.endpoint } }).check();
  expect(proxy.requests.length).toBe(2);
  await resource(s3(), { env: { http_proxy: proxy.endpoint } }).check();
  expect(proxy.requests.length).toBe(2);
});

test('a custom CA, also through a tunnel, and sse_customer_key', async () => {
  const tls = await certificate('s3.localhost');
  const proxy = await proxied(tls);
  const endpoints = { s3: proxy.endpoint };
  expect((await resource(s3({ endpoints })).failedCheck()).error).toContain('self-signed certificate');
  await resource(s3({ endpoints, insecure: true })).check();

  const tunnel = createServer().on('connect', (_, socket) => {
    const onward = connect(proxy.port, '127.0.0.1', () => socket.write('HTTP/1.1 200 OK\r\n\r\n'));
    socket
      .on('error', () => {})
      .pipe(onward.on('error', () => {}))
      .pipe(socket);
  });
  cleanUps.push(() => tunnel.close());
  const tunnelled = {
    endpoints: { s3: 'https://s3.localhost:1' },
    https_proxy: `http://127.0.0.1:${await listen(tunnel)}`,
  };
  await resource(s3(tunnelled), { env: { AWS_CA_BUNDLE: tls.file } }).check();

  const keys = { accessKeyId: 'user', secretAccessKey: 'tls-secret' };
  const dir = writeFiles(freshDir(), { '.minio/certs/public.crt': tls.cert, '.minio/certs/private.key': tls.key });
  const minio = await startMinio({ dir, keys, ca: tls.cert });
  cleanUps.push(minio.stop);
  const secure = {
    endpoints: { s3: minio.endpoint },
    custom_ca_bundle: tls.file,
    access_key: 'user',
    secret_key: 'tls-secret',
    encrypt: true,
  };
  const infra = resource(s3({ ...secure, sse_customer_key: Buffer.alloc(32, 7).toString('base64') }));
  expect(await infra.outputs(await infra.applyPlan(await infra.plan(holding('a'))))).toEqual({ value: 'a' });
  await infra.with({ backend_config: { ...infra.source.backend_config, sse_customer_key: null } }).failedCheck();
});

test.each([
  [
    { encrypt: true, acl: 'private' },
    { 'x-amz-server-side-encryption': 'AES256', 'x-amz-acl': 'private' },
  ],
  [
    { encrypt: true, kms_key_id: 'alias/test-key' },
    { 'x-amz-server-side-encryption': 'aws:kms', 'x-amz-server-side-encryption-aws-kms-key-id': 'alias/test-key' },
  ],
])('%j protects every object that we write', async (config, headers) => {
  const proxy = await proxied();
  // MinIO has no aliases for its keys, so the writes end here.
  proxy.rule = ({ method }) => method === 'PUT' && config.kms_key_id && { status: 200, body: '' };
  await resource(s3({ endpoints: { s3: proxy.endpoint }, use_lockfile: false, ...config })).apply(holding('a'), {
    plan_only: true,
  });
  const writes = proxy.ours().filter(({ method }) => method === 'PUT');
  expect(writes.length).toBeGreaterThan(3);
  for (const write of writes) expect(write.headers).toMatchObject(headers);
});

test('a 403 under our prefix prints the permissions that are needed', async () => {
  const proxy = await proxied();
  proxy.rule = ({ path }) => path.includes('.concourse/') && 403;
  const infra = resource(s3({ endpoints: { s3: proxy.endpoint } }));
  expect((await infra.failedCheck()).error).toContain(
    `s3:GetObject, s3:PutObject and s3:DeleteObject on arn:aws:s3:::states/${infra.backend.root}*`,
  );
});
