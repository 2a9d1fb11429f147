// Google Cloud Storage and Azure on loopback. Each backend gets a front of its own, which also plays the cloud's sign-in.
import { createHmac, verify } from 'node:crypto';
import { request as plainRequest } from 'node:http';
import { request as tlsRequest } from 'node:https';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { nativeView, pg } from './backends.ts';
import { certificate } from './certificate.ts';
import { freePort, freshDir, tool, unique, until } from './machine.ts';
import { startPgProxy, startProxy, startTunnel } from './proxy.ts';
import { daemon } from './servers.ts';

const ACCOUNT = 'states';
export const AZURE_KEY = Buffer.from('azure-account-key-5d1e').toString('base64');
export const AZURE_SECRET = 'azure-backend-secret-77b0';
export const GOOGLE_ACCOUNT = 'backend@project.test';

const stops = [];
/** Ends every emulator and front that this file has started. */
export const stopEmulators = () => Promise.all(stops.splice(0).map((stop) => stop()));
/** Leaves it to `stopEmulators` to end a server. */
export const kept = (server) => stops.push(server.stop) && server;

function once(start) {
  const results = [];
  return () => {
    results[0] ??= start();
    return results[0];
  };
}

export const tls = once(() =>
  certificate(
    `${ACCOUNT}.blob.azure.test`,
    `${ACCOUNT}.zone.azure.test`,
    'login.azure.test',
    'iamcredentials.googleapis.com',
    'sts.googleapis.com',
  ),
);

async function ask(url, { body = undefined, ...options } = {}) {
  const request = url.startsWith('https') ? tlsRequest : plainRequest;
  const reply = await new Promise((resolve, reject) =>
    request(url, { agent: false, ...options }, resolve)
      .on('error', reject)
      .end(body),
  );
  const bytes = await buffer(reply);
  if (reply.statusCode >= 300) throw new Error(`${url}: ${reply.statusCode} ${bytes}`);
  return bytes;
}

const json = (value, status = 200) => ({
  status,
  body: JSON.stringify(value),
  headers: { 'content-type': 'application/json' },
});
const partOf = (jwt, index) => JSON.parse(Buffer.from(jwt.split('.')[index], 'base64url'));
const isSignedBy = (jwt, key) =>
  verify('sha256', Buffer.from(jwt.replace(/\.[^.]*$/, '')), key, Buffer.from(jwt.split('.')[2], 'base64url'));

function viewOf(blobs, root, statePrefix, stateSuffix = '') {
  const under = (prefix, suffix) => ({
    get: (name) => blobs.get(prefix + name + suffix),
    put: (name, content) => blobs.put(prefix + name + suffix, content),
    list: async (start = '') =>
      (await blobs.list(prefix + start))
        .filter((name) => name.endsWith(suffix))
        .map((name) => name.slice(prefix.length, name.length - suffix.length)),
  });
  return { blobs, ...nativeView(under(root, ''), under(statePrefix, stateSuffix)) };
}

const fakeGcs = once(async () => {
  const port = await freePort();
  const args = [
    '-scheme',
    'http',
    '-host',
    '127.0.0.1',
    '-port',
    port,
    '-backend',
    'memory',
    '-public-host',
    '127.0.0.1',
  ];
  stops.push(daemon(tool('fake-gcs-server', 'emulators'), args.map(String)));
  await until(() => ask(`http://127.0.0.1:${port}/storage/v1/b`), 'fake-gcs-server');
  return `http://127.0.0.1:${port}`;
});

/** A token is `token-of-<who>`. The emulator takes anything, so the front asks for a token, and notes whose it is. */
export async function gcs(config = {}) {
  const [to, { key, cert, file }, bucket] = [await fakeGcs(), await tls(), unique()];
  await ask(`${to}/storage/v1/b`, { method: 'POST', body: JSON.stringify({ name: bucket }) });
  const token = (who) => json({ access_token: `token-of-${who}`, token_type: 'Bearer', expires_in: 3600 });
  const answer = async (request) => {
    const { path, headers } = request;
    request.who = /^Bearer token-of-(.*)/.exec(headers.authorization)?.[1];
    if (path.startsWith('/computeMetadata/'))
      return path.includes('/token') ? token('machine') : { status: 404, body: '' };
    if (path.endsWith('/token')) {
      const form = new URLSearchParams(String(await request.body()));
      const assertion = form.get('assertion');
      if (!assertion) return token(form.get('subject_token') ?? form.get('refresh_token'));
      return isSignedBy(assertion, cert) ? token(partOf(assertion, 1).iss) : json({ error: 'invalid_grant' }, 400);
    }
    if (!request.who) return json({ error: { code: 401, message: 'Invalid Credentials' } }, 401);
    const target = /([^/]+):generateAccessToken/.exec(path)?.[1];
    if (!target) return undefined;
    const chain = [request.who, ...(JSON.parse(await request.body()).delegates ?? []), target];
    const who = chain.map((name) => name.split('/').at(-1)).join('>');
    return json({ accessToken: `token-of-${who}`, expireTime: '2099-01-01T00:00:00Z' });
  };
  const proxy = kept(await startProxy(undefined, { to, answer }));
  const tunnel = kept(await startTunnel(kept(await startProxy({ key, cert }, { to, answer })).port));
  const keyOf = (client_email) =>
    JSON.stringify(
      { type: 'service_account', client_email, private_key: key, token_uri: `${proxy.endpoint}/token` },
      null,
      2,
    );
  const objects = `storage/v1/b/${bucket}/o`;
  const blobs = {
    get: (name) => ask(`${to}/${objects}/${encodeURIComponent(name)}?alt=media`),
    put: (name, body) => ask(`${to}/upload/${objects}?uploadType=media&name=${name}`, { method: 'POST', body }),
    remove: (name) => ask(`${to}/${objects}/${encodeURIComponent(name)}`, { method: 'DELETE' }),
    list: async (prefix) =>
      (JSON.parse(await ask(`${to}/${objects}?prefix=${prefix}`)).items ?? []).map(({ name }) => name),
  };
  const backend_config = {
    bucket,
    prefix: 'infra',
    storage_custom_endpoint: `${proxy.endpoint}/storage/v1/`,
    credentials: keyOf(GOOGLE_ACCOUNT),
    ...config,
  };
  const env = { HTTPS_PROXY: tunnel.url, SSL_CERT_FILE: file, GCE_METADATA_HOST: '127.0.0.1:1' };
  const source = { backend_type: 'gcs', backend_config, env };
  return { source, proxy, keyOf, ...viewOf(blobs, 'infra/.concourse/', 'infra/', '.tfstate') };
}

/** Azurite checks a token's claims, and not its signature. */
export function azureToken(who) {
  const now = Math.floor(Date.now() / 1000);
  const claims = {
    iss: 'https://sts.windows.net/t/',
    aud: 'https://storage.azure.com',
    iat: now - 60,
    nbf: now - 60,
    exp: now + 3600,
  };
  const parts = [{ alg: 'RS256' }, { ...claims, who }, 'unsigned'];
  return parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
}

export function azureSas(sp = 'rwdlac') {
  const fields = { sp, ss: 'b', srt: 'co', se: '2099-01-01T00:00:00Z', sv: '2019-12-12' };
  const signed = [ACCOUNT, sp, fields.ss, fields.srt, '', fields.se, '', '', fields.sv, ''].join('\n');
  const sig = createHmac('sha256', Buffer.from(AZURE_KEY, 'base64')).update(signed).digest('base64');
  return `?${new URLSearchParams({ ...fields, sig })}`;
}

const azurite = once(async () => {
  const [port, { dir, cert }] = [await freePort(), await tls()];
  const args = [
    ...['--blobHost', '127.0.0.1', '--blobPort', String(port), '--cert', join(dir, 'cert'), '--key', join(dir, 'key')],
    ...['--oauth', 'basic', '--inMemoryPersistence', '--skipApiVersionCheck', '--disableTelemetry', '--silent'],
  ];
  const env = { AZURITE_ACCOUNTS: `${ACCOUNT}:${AZURE_KEY}` };
  stops.push(daemon(tool('azurite-blob', 'emulators'), args, { env, cwd: freshDir() }));
  const to = `https://127.0.0.1:${port}`;
  const call = (path, { headers = {}, ...options } = {}) =>
    ask(`${to}/${ACCOUNT}/${path}`, {
      ...{ ...options, ca: cert },
      headers: { authorization: `Bearer ${azureToken('test')}`, 'x-ms-version': '2020-10-02', ...headers },
    });
  await until(() => call('?comp=list'), 'Azurite');
  return { to, call };
});

/** The front is the metadata host, Entra ID and Resource Manager. A token's `who` tells how it was earned. */
export async function azurerm(config = {}) {
  const { to, call } = await azurite();
  const { key, cert, file } = await tls();
  const container = config.container_name ?? unique();
  await call(`${container}?restype=container`, { method: 'PUT' });
  const login = 'https://login.azure.test';
  const token = (who) => json({ access_token: azureToken(who), token_type: 'Bearer', expires_in: 3600 });
  const answer = async (request) => {
    const { path, headers } = request;
    const bearer = /^Bearer (.*\..*)/.exec(headers.authorization)?.[1];
    request.who = bearer ? partOf(bearer, 1).who : (headers.authorization?.split(' ')[0] ?? 'SAS');
    request.storage = headers.host.startsWith(ACCOUNT);
    if (request.storage) return undefined;
    if (path.startsWith('/metadata/endpoints')) {
      const authentication = { loginEndpoint: login, audiences: [login], tenant: 'common', identityProvider: 'AAD' };
      const places = { resourceManager: login, microsoftGraphResourceId: login, suffixes: { storage: 'azure.test' } };
      return json({ name: 'Test', authentication, ...places });
    }
    if (path.includes('openid-configuration')) {
      const base = `${login}/adfs`;
      return json({
        issuer: base,
        authorization_endpoint: `${base}/oauth2/authorize`,
        token_endpoint: `${base}/oauth2/token`,
      });
    }
    if (path.includes('/listKeys')) return json({ keys: [{ keyName: 'key1', permissions: 'Full', value: AZURE_KEY }] });
    if (path.startsWith('/subscriptions/')) {
      const primaryEndpoints = { blob: `https://${ACCOUNT}.zone.azure.test/` };
      return json({ name: ACCOUNT, kind: 'StorageV2', properties: { primaryEndpoints } });
    }
    if (path.startsWith('/identity')) return token('machine');
    if (path.startsWith('/oidc')) return json({ value: 'requested-token' });
    const { client_secret, client_assertion = '' } = Object.fromEntries(
      new URLSearchParams(String(await request.body())),
    );
    if (client_secret?.startsWith(AZURE_SECRET)) return token(client_secret);
    if (client_assertion.endsWith('-token')) return token(client_assertion);
    if (client_assertion.includes('.') && isSignedBy(client_assertion, cert)) return token('certificate');
    return json({ error: 'invalid_client', error_description: 'AADSTS7000215: Invalid client secret provided.' }, 401);
  };
  const proxy = kept(await startProxy({ key, cert }, { to, answer }));
  const tunnel = kept(await startTunnel(proxy.port));
  const blobs = {
    call: (name, options) => call(`${container}/${name}`, options),
    get: (name) => blobs.call(name),
    remove: (name) => blobs.call(name, { method: 'DELETE' }),
    put: (name, body) => blobs.call(name, { method: 'PUT', body, headers: { 'x-ms-blob-type': 'BlockBlob' } }),
    list: async (prefix) => {
      const page = await call(`${container}?restype=container&comp=list&prefix=${prefix}`);
      return [...String(page).matchAll(/<Name>(.*?)<\/Name>/g)].map(([, name]) => name);
    },
  };
  const backend_config = {
    ...{ storage_account_name: ACCOUNT, container_name: container, key: 'infra', metadata_host: 'login.azure.test' },
    ...{ access_key: AZURE_KEY, use_cli: false, use_msi: false },
    ...config,
  };
  const source = { backend_type: 'azurerm', backend_config, env: { HTTPS_PROXY: tunnel.url, SSL_CERT_FILE: file } };
  return { source, proxy, ...viewOf(blobs, 'infra.concourse/', 'infraenv:') };
}

/** The settings of an application that signs in to Entra ID, less its proof. */
export const APPLICATION = { access_key: null, use_azuread_auth: true, tenant_id: 'adfs', client_id: 'backend' };

export async function proxiedPg(config = {}) {
  const proxy = kept(await startPgProxy());
  return { ...pg(config, proxy.port), proxy };
}

/** The native stores beside S3. Each backend has a `proxy` that sees our requests, and can fail them. */
export const NATIVE = [
  ['gcs', gcs],
  ['azurerm', azurerm],
  ['pg', proxiedPg],
];
