import { appendFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { consul, s3 } from '../support/backends.ts';
import { filesUnder, freshDir, script, tool, writeFiles } from '../support/machine.ts';
import { startTunnel } from '../support/proxy.ts';
import { commandLine, startReleaseSite, throwawayKey, zipOf } from '../support/releases.ts';
import { holding, resource, trace } from '../support/resource.ts';

const REAL = {
  '1.5.7': `exec ${tool('terraform', 'terraform-1.5.7')} "$@"`,
  '1.7.5': `exec ${tool('terraform', 'oldest')} "$@"`,
  '1.9.1': `exec ${tool('tofu', 'opentofu-1.9.1')} "$@"`,
};
const local = () => ({ source: { backend_config: { path: join(freshDir(), 'state') } } });

async function siteWith(...versions) {
  const site = await startReleaseSite();
  for (const version of versions) await site.publish('terraform', version, REAL[version] ?? 'exit 1');
  return site;
}

test('a stored plan is applied by the version that made it, and the saved inputs keep the constraint', async () => {
  const site = await siteWith('1.5.7', '1.8.0-rc1');
  const infra = resource(local(), site.options);
  const plan = await infra.plan(holding('a'), { engine_version: '< 1.9' });
  expect(plan.put.log).toContain('Terraform 1.5.7, downloaded, fits "< 1.9" in engine_version.');

  await site.publish('terraform', '1.7.5', REAL['1.7.5']);
  expect((await infra.applyPlan(plan)).metadata.terraform_version).toContain('1.5.7');
  expect((await infra.put({ action: 'preview' })).log).toContain('Terraform 1.7.5, downloaded');
  expect((await infra.put({ action: 'destroy', engine_version: '1.5.7' })).log).toContain(
    'Terraform 1.5.7, downloaded',
  );
});

test('the command line applies with the version of the plan, whatever the pipeline asks for now', async () => {
  const site = await siteWith('1.7.5');
  const infra = resource(local(), { ...site.options, engine_version: '1.7.5' });
  const { id } = await infra.plan(holding('a'));
  const source = { ...infra.source, engine_version: '>= 1.10', tools: 'only-on-workers' };
  const cwd = writeFiles(freshDir(), {
    'ci.yml': JSON.stringify({ resources: [{ name: 'infra', type: 'terraform', source }] }),
  });
  const { all, exitCode } = await commandLine(cwd, ['apply', 'ci.yml', 'infra', id, '--yes']);
  expect(all).toContain('Terraform 1.7.5, downloaded, fits "1.7.5" in the stored plan.');
  expect(exitCode).toBe(0);
});

test("auto takes OpenTofu's version file, and the signature in OpenTofu's own spelling", async () => {
  const site = await startReleaseSite();
  const { sig, sums } = await site.publish('tofu', '1.9.1', REAL['1.9.1']);
  Object.assign(site.files, { [`${sums}.gpgsig`]: site.files[sig], [sig]: 'MEUCIQ' });
  const infra = resource(local(), { ...site.options, engine: 'opentofu', engine_version: 'auto' });
  const files = { 'repo/.opentofu-version': '1.9.1\n', 'repo/.terraformignore': '.*-version\n' };
  await infra.apply({ ...holding('a'), ...files });
  expect((await infra.put({ action: 'destroy' })).log).toContain('fits "1.9.1" in repo/.opentofu-version');
});

test('auto takes the version that a local module needs', async () => {
  const site = await siteWith('1.7.5', '1.99.0');
  const { log } = await resource(local(), { ...site.options, engine_version: 'auto' }).apply({
    'repo/main.tf': 'terraform { required_version = ">= 1.5" }\nmodule "net" { source = "./net" }',
    'repo/net/main.tf': 'terraform { required_version = "~> 1.7.0" }',
  });
  expect(log).toMatch(/Terraform 1.7.5, downloaded, fits .* "~> 1.7.0" in required_version of net\/main.tf/);
});

test.each(['>= 1.15', '1.15.5'])(
  'auto goes on to OpenTofu 1.12 if no release fits "%s" in a .tf file',
  async (text) => {
    const site = await startReleaseSite();
    await site.publish('tofu', '1.12.0', 'exit 1');
    const infra = resource(local(), { ...site.options, engine: 'opentofu', engine_version: 'auto' });
    const { log } = await infra.failedApply({ 'repo/main.tf': `terraform { required_version = "${text}" }` });
    expect(log).toContain('OpenTofu 1.12.0, downloaded, fits ">= 1.12" in place of required_version');
  },
);

test('an engine on PATH that fits is used, and nothing is asked of the site', async () => {
  const site = await siteWith('1.99.0');
  const { log } = await resource(local(), { ...site.options, engine_version: '~> 1.9' }).apply(holding('a'));
  expect(log).toContain(`at ${tool('terraform')}, fits`);
  expect(site.requests).toEqual([]);
});

test('check downloads an engine for the workspace store only if none on PATH will do', async () => {
  const site = await siteWith('1.7.5');
  const infra = resource(consul(), { ...site.options, engine_version: '1.7.5' });
  expect(await infra.check()).toEqual([]);
  expect(site.requests).toEqual([]);
  for (const PATH of [freshDir(), writeFiles(freshDir(), { terraform: script('exit 1') })]) {
    expect(await infra.with({ env: { ...site.env, PATH } }).check()).toEqual([]);
  }
  expect(site.archives()).toHaveLength(2);
});

test.each([
  [
    'has the wrong checksum',
    async (files, { zip }, _, ran) => (files[zip] = await zipOf('terraform', `#!/bin/sh\n${ran}\n#`)),
  ],
  ['its signature, terraform_1.9.8_SHA256SUMS.sig, is missing', (files, { sig }) => delete files[sig]],
  [
    'its signature is by another key',
    async (files, { sig, sums }) => (files[sig] = await (await throwawayKey()).sign(files[sums])),
  ],
  ['its signature is of other checksums than', (files, { sig }, other) => (files[sig] = files[other.sig])],
  [
    'its signature is of other checksums, which do not list',
    (files, own, other) => Object.keys(own).map((name) => (files[own[name]] = files[other[name]])),
  ],
])('a release is refused, and never runs: %s', async (message, spoil) => {
  const [site, ran] = [await startReleaseSite(), trace()];
  const [own, other] = await Promise.all(
    ['1.9.8', '1.9.6'].map((each) => site.publish('terraform', each, ran.echo(each))),
  );
  await spoil(site.files, own, other, ran.echo('changed'));
  const { error } = await resource(s3(), { ...site.options, engine_version: '1.9.8' }).failedApply(holding('a'));
  expect(error).toContain('Terraform 1.9.8 is refused');
  expect(error).toContain(message);
  expect(ran.lines()).toEqual([]);
});

describe('a download', () => {
  const fetch = (site, version, env = site.env, flags = site.flags) =>
    commandLine(
      writeFiles(freshDir(), holding('a')),
      ['tools', 'tools', 'repo', '--engine-version', version, ...flags],
      env,
    );

  test('goes through the proxy, follows a redirect, and is tried again', async () => {
    const site = await siteWith('1.9.6', '1.9.8', '1.9.9-rc1', '1.9.10', '1.10.0');
    const tunnel = await startTunnel(site.port);
    const faults = [
      (response) => response.writeHead(503).end(),
      (response) => response.writeHead(200, { 'content-length': 99 }).write('PK', () => response.destroy()),
    ];
    site.rule = ({ url }, response) => {
      if (url.startsWith('/moved/')) return response.writeHead(302, { location: url.slice('/moved'.length) }).end();
      const fault = url.endsWith('.zip') && faults.shift();
      if (fault) fault(response);
      return fault;
    };
    const flags = site.flags.with(1, 'https://releases.test/moved/');
    const { all } = await fetch(site, '~> 1.9.0, != 1.9.10', { ...site.env, HTTPS_PROXY: tunnel.url }, flags);
    tunnel.stop();
    expect(all).toContain('Terraform 1.9.8, downloaded');
    expect(faults).toEqual([]);
  });

  test.each([
    ['~> 1.8.0', {}, /No stable release of Terraform at \S+ fits "~> 1.8.0"/],
    ['1.9.7', {}, /has no Terraform 1.9.7/],
    ['1.4.0', {}, /Terraform 1.4.0 is too old/],
    ['1.9.8', { SSL_CERT_FILE: '/dev/null' }, /If it has a private CA/],
  ])('of %s with %j says why it fails', async (version, env, message) => {
    const site = await siteWith('1.9.8', '1.8.0-rc1');
    expect((await fetch(site, version, { ...site.env, ...env })).all).toMatch(message);
  });
});

test('an engine in tools is not downloaded, unless it fails the checks of a download', async () => {
  const site = await siteWith('1.7.5');
  const files = { ...holding('a'), 'repo/.terraform-version': '1.7.5' };
  const cwd = writeFiles(freshDir(), files);
  const { all } = await commandLine(cwd, ['tools', 'tools', 'repo', ...site.flags], site.env);
  expect(all).toContain('a put needs the same key as engine_mirror.public_key');
  const infra = resource(local(), { ...site.options, engine_version: 'auto', tools: join(cwd, 'tools') });
  site.requests.length = 0;
  expect((await infra.apply(files)).log).toContain('Terraform 1.7.5, from tools');
  expect(site.requests).toEqual([]);

  // Whoever can write an engine into the directory can put a key beside it.
  const archive = filesUnder(join(cwd, 'tools')).find((path) => path.endsWith('.zip'));
  writeFiles(dirname(archive), { 'key.asc': site.key.armoured });
  const noMirror = infra.with({ engine_mirror: null, env: { HTTPS_PROXY: 'http://127.0.0.1:1' } });
  const { log } = await noMirror.failedApply(files);
  expect(log).toMatch(/passed over: .* by another key.* give it as engine_mirror\.public_key/);
  expect(log).not.toContain('from tools');

  const otherKey = { engine_mirror: { url: site.url, public_key: (await throwawayKey()).armoured } };
  expect((await infra.with(otherKey).failedApply(files)).log).toMatch(/passed over: .* by another key/);
  appendFileSync(archive, 'changed');
  expect((await infra.apply(files)).log).toMatch(/passed over: .* wrong checksum.*1\.7\.5, downloaded/s);
});

test.each([
  [{ engine_version: 1.9 }, {}, 'source.engine_version must be a string'],
  [{}, { engine_version: '^1.9' }, 'params.engine_version must be a version such as'],
  [{ engine_version: '1.9.8', engine_path: 'tofu' }, {}, 'exclude each other'],
  [{ engine_version: '1.9.8' }, { engine_path: 'tofu' }, 'exclude each other'],
  [{ engine_mirror: { url: 'file:///releases' } }, {}, 'must be an http or https URL'],
])('source %j with params %j is refused', async (source, params, message) => {
  const infra = resource(local(), { ...source, env: { HTTPS_PROXY: 'http://127.0.0.1:1' } });
  expect((await infra.failedApply(holding('a'), params)).error).toContain(message);
});
