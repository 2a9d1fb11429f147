// A release site for engines, and a mirror and a registry for providers, all on loopback.
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { execa } from 'execa';
import * as openpgp from 'openpgp';
import { ZipFile } from 'yazl';
import { certificate } from './certificate.ts';
import { cleanEnv, freshDir, listen, project, tools, writeFiles } from './machine.ts';

export const PLATFORM = `linux_${process.arch === 'x64' ? 'amd64' : process.arch}`;
export const sha256 = (data, encoding = 'hex') => createHash('sha256').update(data).digest(encoding);

/** Runs `concourse-terraform` in `cwd`. */
export const commandLine = (cwd, args, env = {}) =>
  execa(join(project, 'dist/concourse-terraform'), args, {
    cwd,
    env: { ...cleanEnv(), ...env },
    extendEnv: false,
    all: true,
    reject: false,
  });

export function zipOf(name, content) {
  const zip = new ZipFile();
  zip.addBuffer(Buffer.from(content), name, { mode: 0o100755, compress: content.length < 2 ** 20 });
  zip.end();
  return buffer(zip.outputStream);
}

export async function throwawayKey() {
  const { privateKey, publicKey } = await openpgp.generateKey({ userIDs: [{ name: 'Test' }], format: 'object' });
  const sign = async (text, format = 'binary') => {
    const message = await openpgp.createMessage({ binary: Buffer.from(text) });
    return Buffer.from(await openpgp.sign({ message, signingKeys: privateKey, detached: true, format }));
  };
  return { sign, armoured: publicKey.armor(), id: publicKey.getKeyID().toHex().toUpperCase() };
}

let tls: ReturnType<typeof certificate>;

/** Serves `site.files` by path, over TLS. `site.rule` may answer a request itself, and then returns true. */
export async function startSite() {
  tls ??= certificate('localhost', 'releases.test');
  const { key, cert, file } = await tls;
  const site = { files: {}, requests: [], rule: undefined, down: false };
  const server = createServer({ key, cert }, (request, response) => {
    if (request.method === 'GET') site.requests.push(request.url);
    if (site.down) return response.writeHead(410).end();
    if (site.rule?.(request, response)) return;
    const body = site.files[request.url];
    const type = typeof body === 'string' && body.startsWith('{') ? 'application/json' : 'application/octet-stream';
    response.writeHead(body === undefined ? 404 : 200, { 'content-type': type }).end(body);
  }).unref();
  const port = await listen(server);
  const archives = () => site.requests.filter((path) => path.endsWith('.zip')).map((path) => path.split('/').at(-1));
  // The proxy refuses all, so that no mistake can reach a publisher's own site. Loopback is never proxied.
  const env = { SSL_CERT_FILE: file, HTTPS_PROXY: 'http://127.0.0.1:1' };
  return Object.assign(site, { port, url: `https://127.0.0.1:${port}`, env, archives });
}

/** A site in the layout of Terraform's. Each release's executable is a script, which can start a real engine. */
export async function startReleaseSite() {
  const [site, key] = await Promise.all([startSite(), throwawayKey()]);
  const listed = { terraform: {}, tofu: {} };
  const publish = async (command, version, script) => {
    const [dir, start] = [`/${command}/${version}`, `${command}_${version}`];
    const zip = await zipOf(command, `#!/bin/sh\n${script}\n`);
    const sums = `${sha256('other')}  ${start}_darwin_arm64.zip\n${sha256(zip)}  ${start}_${PLATFORM}.zip\n`;
    const paths = { zip: `${dir}/${start}_${PLATFORM}.zip`, sums: `${dir}/${start}_SHA256SUMS` };
    listed[command][version] = { version, builds: [{ os: 'linux', arch: PLATFORM.split('_')[1] }] };
    Object.assign(site.files, {
      [paths.zip]: zip,
      [paths.sums]: sums,
      [`${paths.sums}.sig`]: await key.sign(sums),
      [`/${command}/index.json`]: JSON.stringify({ name: command, versions: listed[command] }),
    });
    return { ...paths, sig: `${paths.sums}.sig` };
  };
  const options = { engine_mirror: { url: site.url, public_key: key.armoured }, env: site.env };
  const keyFile = join(writeFiles(freshDir(), { 'key.asc': key.armoured }), 'key.asc');
  return Object.assign(site, { key, publish, options, flags: ['--mirror', site.url, '--public-key', keyFile] });
}

const packages = {};

/** One of the installed providers as an archive, with its hashes. */
export function providerPackage(name) {
  packages[name] ??= (async () => {
    const home = join(tools, 'env/plugins/registry.terraform.io/hashicorp', name);
    const [version] = readdirSync(home);
    const [file] = readdirSync(join(home, version, PLATFORM));
    const content = readFileSync(join(home, version, PLATFORM, file));
    const zip = await zipOf(file, content);
    const [h1, zh] = [`h1:${sha256(`${sha256(content)}  ${file}\n`, 'base64')}`, `zh:${sha256(zip)}`];
    return { name, version, file, zip, h1, zh, archive: `terraform-provider-${name}_${version}_${PLATFORM}.zip` };
  })();
  return packages[name];
}

export const lockEntry = (host, { name, version }, hashes) =>
  `provider "${host}/hashicorp/${name}" {\n  version = "${version}"\n  hashes = ${JSON.stringify(hashes)}\n}\n`;

/** A network mirror with these providers, and a CLI configuration that names it and holds the token for its lists. */
export async function startProviderMirror(host, providers) {
  const site = await startSite();
  const credentials = `credentials "127.0.0.1:${site.port}" { token = "mirror-token" }`;
  site.rule = ({ url, headers }, response) =>
    url.endsWith('.json') && headers.authorization !== 'Bearer mirror-token' && response.writeHead(401).end();
  for (const { name, version, zip, archive } of providers) {
    const dir = `/${host}/hashicorp/${name}`;
    site.files[`${dir}/index.json`] = JSON.stringify({ versions: { [version]: {} } });
    site.files[`${dir}/${version}.json`] = JSON.stringify({ archives: { [PLATFORM]: { url: archive } } });
    site.files[`${dir}/${archive}`] = zip;
  }
  const config = `provider_installation {\n  network_mirror { url = "${site.url}/" }\n}\n${credentials}\n`;
  site.env.TF_CLI_CONFIG_FILE = join(writeFiles(freshDir(), { config }), 'config');
  return site;
}

/** A registry at `site.host`, which asks for the token `site.token`. */
export async function startRegistry(providers) {
  const [site, key] = await Promise.all([startSite(), throwawayKey()]);
  const [os, arch] = PLATFORM.split('_');
  site.files['/.well-known/terraform.json'] = '{"providers.v1": "/v1/"}';
  for (const { name, version, zip, archive } of providers) {
    const sums = `${sha256(zip)}  ${archive}\n`;
    Object.assign(site.files, {
      [`/v1/hashicorp/${name}/versions`]: JSON.stringify({
        versions: [{ version, protocols: ['5.0'], platforms: [{ os, arch }] }],
      }),
      [`/v1/hashicorp/${name}/${version}/download/${os}/${arch}`]: JSON.stringify({
        ...{ os, arch, protocols: ['5.0'], filename: archive, shasum: sha256(zip), download_url: `/${archive}` },
        ...{ shasums_url: `/${name}.sums`, shasums_signature_url: `/${name}.sig` },
        signing_keys: { gpg_public_keys: [{ key_id: key.id, ascii_armor: key.armoured }] },
      }),
      [`/${archive}`]: zip,
      [`/${name}.sums`]: sums,
      [`/${name}.sig`]: await key.sign(sums),
    });
  }
  const token = 'registry-token-51c7';
  site.rule = ({ url, headers }, response) =>
    url.startsWith('/v1/') && headers.authorization !== `Bearer ${token}` && response.writeHead(401).end();
  return Object.assign(site, { token, host: `localhost:${site.port}` });
}
