import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { execaSync } from 'execa';
import { create } from 'tar';
import { backendSecrets, withoutCredentials } from '../../src/backends/credentials.ts';
import { bypassesProxy } from '../../src/backends/s3/connection.ts';
import { unpackBundle } from '../../src/history/bundle.ts';
import { parseYaml } from '../../src/inputs/yaml.ts';
import { parsePattern } from '../../src/model/address.ts';
import { summaryOf } from '../../src/model/summary.ts';
import { cloudInitScript } from '../../src/provision/cloud-init.ts';
import { planMarkdown } from '../../src/render/markdown.ts';
import { toJson } from '../../src/runtime/json.ts';
import { DiagnosticsFilter } from '../../src/secrets/diagnostics.ts';
import { freshDir, script, tool, writeFiles } from '../support/machine.ts';

test.each([
  ['aws_instance.web', 'aws_instance.web[3]', true],
  ['aws_instance.web', 'aws_instance.web2', false],
  ['aws_instance.web', 'module.app.aws_instance.web', false],
  ['aws_instance.web.*', 'aws_instance.web["a"]', true],
  ['aws_instance.web[*]', 'aws_instance.web[0]', true],
  ['aws_instance.web[1]', 'aws_instance.web[10]', false],
  ['aws_instance.web["a.b"]', 'aws_instance.web["a.b"]', true],
  ['aws_instance.web["a.b"]', 'aws_instance.web["axb"]', false],
  ['aws_db_instance.*', 'aws_db_instance.main[0]', true],
  ['module.app', 'module.app["x"].module.db.aws_instance.web', true],
  ['module.app', 'module.application.aws_instance.web', false],
  ['module.app["x"].aws_instance.web[0]', 'module.app["y"].aws_instance.web[0]', false],
])('the pattern %s and the address %s: %s', (pattern, address, matches) => {
  expect(parsePattern(pattern).instances.test(address)).toBe(matches);
});

test.each([
  ['a: [yes, No, on, "yes", ~]', '{"a":[true,false,true,"yes",null]}'],
  [
    'a: [12345678901234567890, 0.10000000000000000001, 1_000, 0x1f, 010, 1e3, .5]',
    '{"a":[12345678901234567890,0.10000000000000000001,1000,31,8,1000,0.5]}',
  ],
  ['a: [2026-12-25, 12:30, 1.2.3, "007"]', '{"a":["2026-12-25","12:30","1.2.3","007"]}'],
  ['{on: 1, 007: 2, y: 3}', '{"on":1,"007":2,"y":3}'],
])('YAML %s', (text, json) => {
  expect(toJson(parseYaml(text, 'a.yml'))).toBe(json);
});

test('YAML whose aliases explode is refused', () => {
  const levels = Array.from(
    { length: 12 },
    (_, level) => `l${level + 1}: &l${level + 1} [${Array(9).fill(`*l${level}`)}]`,
  );
  expect(() => parseYaml(['l0: &l0 x', ...levels].join('\n'), 'a.yml')).toThrow('expand too far');
});

test.each([
  ['http://localhost:9000', '', true],
  ['http://127.0.0.9', '', true],
  ['https://s3.example.com', '', false],
  ['https://s3.example.com', 'other.org, example.com', true],
  ['https://s3.example.com', 'ample.com', false],
  ['https://s3.example.com', 's3.example.com:8443', false],
  ['https://10.1.2.3', '10.0.0.0/8', true],
  ['https://s3.example.com', '*', true],
])('%s with no_proxy "%s" goes direct: %s', (url, noProxy, direct) => {
  expect(bypassesProxy(new URL(url), noProxy)).toBe(direct);
});

describe('backend credentials', () => {
  const SECRETS = {
    s3: ['secret_key', 'token', 'sse_customer_key'],
    gcs: ['credentials', 'access_token', 'encryption_key'],
    azurerm: [
      'access_key',
      'sas_token',
      'client_secret',
      'client_certificate_password',
      'oidc_token',
      'oidc_request_token',
    ],
    consul: ['access_token', 'http_auth'],
    http: ['password', 'client_private_key_pem'],
    kubernetes: ['password', 'token', 'client_key'],
    oss: ['secret_key', 'security_token'],
    cos: ['secret_key', 'security_token'],
  };
  const engines = ['terraform', 'tofu'].map((name) => tool(name));

  test.each(Object.entries(SECRETS))(
    'of %s leave the settings, are concealed, and go by names that both engines know',
    (type, keys) => {
      const backend = {
        type,
        config: {
          ...(type === 's3' && { access_key: 'id' }),
          ...Object.fromEntries(keys.map((key) => [key, `hidden-${key}`])),
        },
      };
      const { config, env, files } = withoutCredentials(backend, {});
      expect(JSON.stringify(config)).not.toContain('hidden');
      for (const key of keys) {
        expect(JSON.stringify([env, files])).toContain(`hidden-${key}`);
        expect(backendSecrets(backend, {})).toContain(`hidden-${key}`);
      }
      for (const engine of engines) {
        const known = execaSync('grep', [
          '-aoF',
          ...Object.keys(env).flatMap((name) => ['-e', name]),
          engine,
        ]).stdout.split('\n');
        expect(known).toEqual(expect.arrayContaining(Object.keys(env)));
      }
    },
  );

  test("are refused where they would take the place of a provider's", () => {
    expect(() =>
      withoutCredentials({ type: 'azurerm', config: { client_secret: 'a' } }, { ARM_CLIENT_SECRET: 'b' }),
    ).toThrow('ARM_CLIENT_SECRET');
  });
});

test('a state that the engine prints as a last resort is kept, and not logged', () => {
  const filter = new DiagnosticsFilter();
  const state = JSON.stringify({ version: 4, outputs: { a: { value: 'secret' } } }, null, 2);
  expect(
    ['Error: Failed to create local state file', ...state.split('\n'), 'after'].flatMap(
      (line) => filter.pass(line) ?? [],
    ),
  ).toEqual(['Error: Failed to create local state file', 'after']);
  expect(filter.dumpedState).toBe(state);
});

test.each([
  ['done', 'echo "....status: done"', 0, 'cloud-init is done.'],
  [
    'done with recoverable errors',
    'echo "status: done"; exit 2',
    0,
    'Note: cloud-init is done, with recoverable errors',
  ],
  ['disabled', 'echo "status: disabled"', 0, 'Note: cloud-init is disabled'],
  ['not installed', undefined, 0, 'Note: cloud-init is not installed'],
  ['failed', 'echo "status: error"; [ "$2" = --long ] && echo "detail: no disk"; exit 1', 1, 'detail: no disk'],
  ['wrongly called', 'echo "usage: cloud-init"; exit 2', 1, 'usage: cloud-init'],
  ['endless', 'exec sleep 60', 1, 'did not finish in time'],
])('the wait for a cloud-init that is %s', (_, standIn, exitCode, note) => {
  // Only these programs are on PATH, so the real cloud-init cannot be found.
  const bin = writeFiles(freshDir(), standIn ? { 'cloud-init': script(standIn) } : {});
  for (const name of ['id', 'timeout', 'sleep']) {
    symlinkSync(execaSync('sh', ['-c', `command -v ${name}`]).stdout, join(bin, name));
  }
  const result = execaSync('/bin/sh', ['-c', cloudInitScript(exitCode === 1 && note.includes('finish') ? 1 : 60)], {
    env: { PATH: bin },
    reject: false,
  });
  expect([result.exitCode, result.stdout]).toEqual([exitCode, expect.stringContaining(note)]);
});

describe('unpacking a bundle never writes outside its directory', () => {
  async function unpack({ manifest = {}, files = {}, rename = {} }) {
    const content = JSON.stringify({ format: 1, selection: { roots: [], extras: [] }, links: {}, ...manifest });
    const cwd = writeFiles(freshDir(), { '.concourse-terraform/manifest.json': content, ...files });
    const file = join(freshDir(), 'bundle');
    const onWriteEntry = (entry) => Object.assign(entry, { path: rename[entry.path] ?? entry.path });
    await create({ file, cwd, gzip: true, preservePaths: true, onWriteEntry }, [
      '.concourse-terraform',
      ...Object.keys(files),
    ]);
    return unpackBundle(file, 'id');
  }

  test.each([
    ['a path that climbs', (outside) => ({ files: { a: 'x' }, rename: { a: `../../../../..${outside}/written` } })],
    ['an absolute path', (outside) => ({ files: { a: 'x' }, rename: { a: `${outside}/written` } })],
    ['a link that climbs', (outside) => ({ manifest: { links: { [`${outside}/written`]: '/' } } })],
    ['a link through a link', (outside) => ({ manifest: { links: { out: outside, 'out/written': '/' } } })],
    ['a root that climbs', () => ({ manifest: { root: '../..' } })],
  ])('with %s', async (_, content) => {
    const outside = freshDir();
    await expect(unpack(content(outside))).rejects.toThrow('The bundle of id is refused');
    expect(existsSync(join(outside, 'written'))).toBe(false);
  });

  test('with a file behind a link in the archive', async () => {
    const outside = freshDir();
    const { dir } = await unpack({ files: { out: { link: outside }, a: 'x' }, rename: { a: 'out/written' } });
    expect([existsSync(join(outside, 'written')), readFileSync(join(dir, 'out/written'), 'utf8')]).toEqual([
      false,
      'x',
    ]);
  });
});

test('plan.md keeps to its limit however large each part is', () => {
  const many = Array.from({ length: 5000 }, (_, index) => ({
    address: `a.b["${'`'.repeat(index % 50)}☃"]`,
    action: 'delete',
  }));
  const text = `${'`'.repeat(100_000)}\n`.repeat(50);
  const summary = { ...summaryOf('plan', 'prod'), changes: many, drift: many };
  const markdown = planMarkdown({
    id: 'id',
    time: new Date().toISOString(),
    build: { label: 'b' },
    summary,
    plan: { text, provisioning: text },
  });
  expect(Buffer.byteLength(markdown)).toBeLessThanOrEqual(65_536);
  expect(markdown.match(/Cut here to fit a comment/g)).toHaveLength(4);
});
