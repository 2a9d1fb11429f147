// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Terraform's templates
// What `concourse-terraform init` prints for a repository. many-stacks.test.ts plays such a pipeline.
import { basename, join } from 'node:path';
import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import { parse } from 'yaml';
import { examine } from '../../src/cli/lint/lint.ts';
import { parsePipeline } from '../../src/cli/pipeline.ts';
import { cleanEnv, freshDir, project, writeFiles } from '../support/machine.ts';

const run = (cwd, command, ...args) => execa(command, args, { cwd, env: cleanEnv(), extendEnv: false, reject: false });
const cli = (cwd, ...args) => run(cwd, join(project, 'dist/concourse-terraform'), 'init', ...args);

/** Every pipeline must also pass lint. */
async function init(files, ...args) {
  const dir = typeof files === 'string' ? files : writeFiles(freshDir(), files);
  const { stdout: text, stderr: log, failed } = await cli(dir, ...args);
  if (failed) throw new Error(log);
  const { errors, warnings } = examine(parsePipeline(text, 'p.yml'));
  expect([...errors, ...warnings]).toEqual([]);
  const { resources, jobs, ...rest } = parse(text, { version: '1.1', maxAliasCount: -1 });
  return {
    ...{ dir, text, log, jobs, ...rest },
    stacks: jobs.flatMap(({ name }) => /^plan-(.*)/.exec(name)?.[1] ?? []),
    source: (name) => resources.find((each) => each.name === name).source,
    triggers: (job) => jobs.find(({ name }) => name === job).plan.flatMap(({ get, trigger }) => (trigger ? [get] : [])),
  };
}

const backend = (type, body = '') => `terraform {\n  backend "${type}" {\n${body}\n  }\n}\n`;
const onS3 = (key, more = '') => backend('s3', `bucket = "state"\nregion = "eu-west-1"\nkey = "${key}"\n${more}`);
const calls = (source) => `module "m${source.length}" { source = "${source}" }\n`;
const reads = (config, more = '') =>
  `data "terraform_remote_state" "it" {\nbackend = "s3"\nconfig = ${config}\n${more}\n}\n`;
const readsKey = (key, more = '') => reads(`{ bucket = "state", key = ${key} }`, more);

test('finds the root modules, and watches only what each is made of', async () => {
  const { stacks, source, log } = await init({
    'live/app/main.tf':
      `\ufeff${onS3('app') + calls('../../lib/a') + calls('./own') + calls('acme/vpc/aws')}`.replaceAll('\n', '\r\n'),
    'live/app/own/main.tf': 'locals { x = file("../../data/x") }',
    'live/app/shared.tf': { link: '../../common/shared.tf' },
    'live/app/dns/main.tf': onS3('dns'),
    'live/app/.terraform/modules/x/main.tf': onS3('x'),
    'lib/a/main.tf.json': '{"module": {"b": {"source": "../b"}}}',
    'lib/b/main.tf': '',
    'common/shared.tf': '',
    'data/x': '',
    'modules/unused/main.tf': '',
    'examples/broken/main.tf': 'resource {',
    'cloud/main.tf': 'terraform {\ncloud {}\n}',
  });
  expect(stacks).toEqual(['live-app', 'live-app-dns']);
  expect(source('live-app-source').paths).toEqual(['live/app', 'lib/a', 'lib/b', 'common/shared.tf']);
  expect(source('live-app-source').ignore_paths).toEqual(['live/app/dns']);
  expect(source('live-app-dns-source')).toEqual({ uri: '((repo_uri))', paths: ['live/app/dns'] });
  expect(log).toContain('"cloud" is left out');
  expect(log).toContain('"live/app" also reads "data/x"');
});

test('adopts each backend as written, with variables for secrets and for what is left out', async () => {
  const { source, text, log } = await init(
    {
      'a/main.tf': onS3(
        'no',
        'access_key = "HIDDEN1"\nsecret_key = "HIDDEN2"\nencrypt = true\nmax_retries = 3\nallowed_account_ids = ["0123"]\nassume_role_with_web_identity = { role_arn = "arn:x", web_identity_token = "HIDDEN3" }',
      ),
      'b/main.tf': onS3('old'),
      'b/override.tf': backend('s3', 'key = "b"\nsecret_key = "HIDDEN2"'),
      'c/main.tf': backend('pg', 'conn_str = "postgres://tf:HIDDEN4@db/state"'),
      'd/main.tf': backend('http', 'address = "https://host/state?token=HIDDEN5"'),
      'e/main.tofu': `variable "env" { default = "prod" }\nvariable "size" {}\nvariable "env_name" {}\n${backend('gcs', 'bucket = "b"\nprefix = "e/${var.env}"\ncredentials = <<EOT\n{"private_key": "HIDDEN6"}\nEOT')}`,
      'f/main.tf': backend('kubernetes', 'secret_suffix = "f"'),
      'g/main.tf': 'resource "terraform_data" "it" {}',
    },
    '--repo',
    'https://me:HIDDEN7@git.example.com/infra.git',
  );
  expect(text + log).not.toContain('HIDDEN');
  expect(source('a')).toEqual({
    env_name: 'default',
    bundle: 'modules',
    backend_type: 's3',
    backend_config: {
      ...{
        bucket: 'state',
        region: 'eu-west-1',
        key: 'no',
        encrypt: true,
        max_retries: 3,
        allowed_account_ids: ['0123'],
      },
      ...{ access_key: '((a_access_key))', secret_key: '((a_secret_key))' },
      assume_role_with_web_identity: {
        role_arn: 'arn:x',
        web_identity_token: '((a_assume_role_with_web_identity_web_identity_token))',
      },
    },
  });
  expect(source('b').backend_config).toEqual({
    key: 'b',
    secret_key: '((a_secret_key))',
    bucket: '((b_bucket))',
    region: '((b_region))',
  });
  expect(source('c').backend_config).toEqual({ conn_str: '((c_conn_str))' });
  expect(source('d').plan_store).toBeDefined();
  expect(source('e')).toMatchObject({ engine: 'opentofu', backend_config: { prefix: 'e/prod' } });
  expect(source('e').vars).toEqual({ size: '((e_size))' });
  expect(source('f').backend_config).toEqual({ secret_suffix: 'f' });
  expect(source('g').backend_type).toBe('((g_backend_type))');
  expect(log).toContain('"g" keeps its state in a local file');
});

test('each stack gets the engine and the version that it asks for', async () => {
  const { source } = await init({
    'a/main.tf': `${onS3('a')}terraform { required_version = "~> 1.9" }`,
    'tofu/.tool-versions': 'opentofu 1.9.1\n',
    'tofu/b/main.tf': onS3('b'),
    'tofu/c/main.tf': onS3('c'),
    'd/main.tf': onS3('d'),
  });
  const engines = ['a', 'tofu-b', 'tofu-c', 'd'].map((name) =>
    [source(name).engine, source(name).engine_version].join(),
  );
  expect(engines).toEqual([',auto', 'opentofu,auto', 'opentofu,auto', ',']);
});

test('two stacks never get one state', async () => {
  const { source, log } = await init({
    'a/main.tf': backend('gcs', 'bucket = "b"'),
    'b/main.tf': backend('gcs', 'bucket = "b"'),
  });
  expect(source('a').backend_config.prefix).toBe('((a_prefix))');
  expect(source('b').backend_config.prefix).toBe('((b_prefix))');
  expect(log).toContain('name the same state');
});

test('a stack is triggered by the states that it reads, however it names them, and no apply is', async () => {
  const { triggers, log, text, jobs } = await init({
    'net/main.tf': onS3('net/tf'),
    'db/main.tf': backend('s3', 'key = "db/tf"'),
    'each/main.tf': onS3('each') + readsKey('"${each.key}/tf"', 'for_each = toset(["net", "db"])'),
    'vars/main.tf': `${onS3('vars')}variable "of" {}\nvariable "bucket" {}\nlocals { c = { bucket = var.bucket } }\n${reads('merge(local.c, { key = "${var.of}/tf" })')}`,
    'vars/terraform.tfvars': 'of = "net"',
    'called/main.tf': `${onS3('called')}module "m" {\nsource = "../modules/m"\nkey = "db/tf"\n}`,
    'modules/m/main.tf': `variable "key" {}\n${readsKey('var.key')}`,
    'bucket/main.tf': onS3('bucket') + reads('{ bucket = "other", key = "net/tf" }'),
    'workspace/main.tf': onS3('workspace') + readsKey('"net/tf"', 'workspace = "staging"'),
    'x/main.tf': onS3('x') + readsKey('"y"'),
    'y/main.tf': onS3('y') + readsKey('"x"'),
  });
  const upstream = (stack) => triggers(`plan-${stack}`).slice(1);
  expect(upstream('each')).toEqual(['db-state', 'net-state']);
  expect(upstream('vars')).toEqual(['net-state']);
  expect(upstream('called')).toEqual(['db-state']);
  expect(upstream('bucket')).toEqual([]);
  expect(upstream('workspace')).toEqual([]);
  expect(log).toContain('In "bucket", data.terraform_remote_state.it cannot be matched');
  for (const output of [log, text]) expect(output).toContain('in a cycle: x -> y -> x');
  expect(jobs.filter(({ name }) => name.startsWith('apply-')).flatMap(({ name }) => triggers(name))).toEqual([]);
});

test('names stay apart, and odd ones stay text', async () => {
  const paths = ['.', 'a/b', 'a-b', 'a-b-source', '2024', 'it is $(odd)'];
  const { stacks, source, dir } = await init(Object.fromEntries(paths.map((path) => [`${path}/main.tf`, onS3(path)])));
  expect(stacks).toEqual([basename(dir), '2024', 'a-b', 'a-b-2', 'a-b-source-2', 'it-is-odd-']);
  expect(source('it-is-odd--source').paths).toEqual(['it?is???odd?/*']);
});

test('in a git checkout, paths start at its top, ignored directories are left out, and origin is the address', async () => {
  const dir = writeFiles(freshDir(), {
    'infra/a/main.tf': onS3('a'),
    'infra/tmp/main.tf': onS3('tmp'),
    'other/main.tf': onS3('o'),
    'infra/a/terraform.tfvars': '',
    '.gitignore': 'tmp/\n*.tfvars',
  });
  await run(dir, 'git', 'init');
  await run(dir, 'git', 'remote', 'add', 'origin', 'git@git.example.com:infra.git');
  const { stacks, source, log, resource_types } = await init(
    dir,
    'infra',
    '--image',
    'registry.example.com:5000/tf:1.10',
  );
  expect(stacks).toEqual(['infra-a']);
  expect(log).toContain('Git ignores "infra/a/terraform.tfvars"');
  expect(source('infra-a-source')).toEqual({
    uri: 'git@git.example.com:infra.git',
    private_key: '((repo_private_key))',
    paths: ['infra/a'],
  });
  expect(resource_types[0].source).toEqual({ repository: 'registry.example.com:5000/tf', tag: '1.10' });
});

test('100 stacks share their settings, and every job is in one group', async () => {
  const paths = Array.from({ length: 100 }, (_, n) => (n < 60 ? `team${n % 4}/s${n}` : `service${n}/terraform`));
  const { jobs, groups, text, source } = await init(
    Object.fromEntries(paths.map((path) => [`${path}/main.tf`, onS3(path)])),
    '--drift',
    '1d',
  );
  expect(jobs).toHaveLength(300);
  expect(groups.flatMap((group) => group.jobs).sort()).toEqual(jobs.map(({ name }) => name).sort());
  expect(Math.max(...groups.map((group) => group.jobs.length))).toBe(30);
  expect(text.match(/eu-west-1/g)).toHaveLength(1);
  expect(source('drift-timer')).toEqual({ interval: '24h' });
});

test.each([
  [{ 'README.md': '', 'modules/a/main.tf': '' }, [], 'Found no root module'],
  [{ 'a/main.tf': 'resource {' }, [], /In "a": main\.tf/],
  [{ 'a/main.tf': calls('../b'), 'b/main.tf': calls('../a') }, [], 'calls itself'],
  [{}, ['absent'], '"absent" does not exist'],
  [{}, ['--drift', 'daily'], 'is no interval'],
])('refuses %j %j', async (files, args, message) => {
  const { exitCode, stdout, stderr } = await cli(writeFiles(freshDir(), files), ...args);
  expect(stderr).toMatch(message);
  expect(stdout).toBe('');
  expect(exitCode).toBe(1);
});
