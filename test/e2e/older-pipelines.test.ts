import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { execa } from 'execa';
import { addressesIn, byHand, STORES, s3 } from '../support/backends.ts';
import { filesUnder, freshDir, isRunning, tools, unique, until, writeFiles } from '../support/machine.ts';
import { holding, repo, resource, running, start, succeeds, trace } from '../support/resource.ts';
import { BUCKET, KEYS } from '../support/servers.ts';
import { newKey, startSshd, user } from '../support/sshd.ts';

const echoing = (...names) =>
  repo(names.map((name) => `variable "${name}" {}\noutput "${name}" { value = var.${name} }\n`).join(''));

describe('variables', () => {
  test('rise in precedence from source to params to files, and the build is among them', async () => {
    const infra = resource(s3(), {
      env_name: ' my env ',
      vars: { a: 'source', b: 'source', c: 'source', undeclared: 1 },
      env: { TF_VAR_e: 'env' },
    });
    const build = [
      'env_name',
      'build_id',
      'build_name',
      'build_job_name',
      'build_pipeline_name',
      'build_team_name',
      'atc_external_url',
    ];
    const inputs = {
      ...echoing('a', 'b', 'c', 'd', 'e', ...build),
      'v/1.TFVARS': 'd = "first"\rc = "first"',
      'v/2.yml': 'd: second',
    };
    const put = await infra.apply(inputs, {
      vars: { a: null, b: 'params', c: 'params' },
      var_files: ['v/1.TFVARS', 'v/2.yml'],
      parallelism: 1,
    });
    expect(await infra.outputs(put)).toEqual({
      ...{ a: 'source', b: 'params', c: 'first', d: 'second', e: 'env' },
      ...{ env_name: 'my-env', build_id: put.build, build_name: put.build, build_job_name: 'deploy' },
      ...{ build_pipeline_name: 'web', build_team_name: 'main', atc_external_url: 'https://ci.example.com' },
    });
  });

  test("arrive unchanged, from files as people save them and from another get's metadata", async () => {
    const [infra, seen] = [resource(s3()), trace()];
    const names = ['big', 'bond', 'date', 'text', 'nested', 'template', 'flag', 'escaped', 'hcl', 'inline'];
    const inputs = {
      ...echoing(...names),
      'repo/env.tf': running('env', seen.echo('$PORT $DEBUG $(printenv ABSENT || echo absent)')),
      'v/a.yml':
        '\ufeffbig: 12345678901234567890\r\nbond: "007"\r\ndate: 2026-12-25\r\nbase: &base {zone: "é☃"}\r\nnested: {<<: *base, list: [1, null]}\r\nflag: yes',
      'v/b.json': '{"escaped": "\\ud83d\\ude00\\/", "template": "${var.x} %{ if y }", "text": "a\\nb"}',
      'v/c.tfvars': '\ufeff# A comment\r\nhcl = <<EOT\r\nline\r\nEOT',
      'v/d.yml': '# Only a comment\n',
      'v/e.tfvars': '// Only a comment',
      'v/name': '\ufeffprod\r\n',
    };
    const params = {
      terraform_source: 'repo',
      plan_only: true,
      env_name_file: 'v/name',
      var_files: ['v/a.yml', 'v/b.json', 'v/c.tfvars', 'v/d.yml', 'v/e.tfvars'],
      vars: { inline: 'LONG' },
    };
    const request = JSON.stringify({ source: infra.source, params }).replace('"LONG"', '98765432109876543210');
    const planned = await infra.get((await succeeds(start('out', request, { inputs }))).version);
    const applied = await infra.applyPlan(
      { inputs: { infra: { dir: planned.dir } } },
      { env: { PORT: 8080, DEBUG: false, ABSENT: null } },
    );
    const got = await infra.get(applied.version);
    expect(got.json('metadata')).toMatchObject({
      ...{ bond: '007', date: '2026-12-25', nested: { zone: 'é☃', list: [1, null] }, flag: true },
      ...{ escaped: '😀/', template: '${var.x} %{ if y }', text: 'a\nb', hcl: 'line\n' },
    });
    expect(got.file('outputs/big')).toBe('12345678901234567890');
    expect(got.file('outputs/inline')).toBe('98765432109876543210');
    expect(seen.lines()).toEqual(['8080 false absent']);

    const next = resource(s3());
    const second = await next.apply(
      { ...echoing(...names), first: { dir: got.dir } },
      { var_files: ['first/metadata'] },
    );
    expect((await next.get(second.version)).file('metadata')).toBe(got.file('metadata'));
  });

  test.each([
    ['v.yml', 'fine: 1\ntoken: "s3cr3t-value\nnext: [', /v\.yml does not parse at line [23]/],
    ['v.json', '{\n"fine": 1,\n"token": "s3cr3t-value" "x"}', /v\.json does not parse at line 3/],
    ['v.tfvars', 'fine = 1\ntoken = "s3cr3t-value', /v\.tfvars does not parse at line 2/],
    ['w.tfvars', '\n\ntoken = "s3cr3t-value" +', /on repo\/w\.tfvars line 3/],
  ])('a broken %s is named with its line, and not quoted', async (name, content, message) => {
    const { log } = await resource(s3()).failedApply(
      { ...echoing('token'), [`repo/${name}`]: content },
      { var_files: [`repo/${name}`] },
    );
    expect(log).toMatch(message);
    expect(log).not.toContain('s3cr3t');
  });

  test("a wrong variable's error shows no other variable's value", async () => {
    const inputs = repo('variable "size" { type = number }\nvariable "token" {}');
    const { log } = await resource(s3()).failedApply(inputs, {
      vars: { token: 'undeclared-secret', size: 'large', z: 'another-secret' },
    });
    expect(log).toMatch(/var\.size|variable "size"/);
    expect(log).not.toContain('-secret');
  });
});

test('override files, module overrides, plugin_dir and TF_LOG work as before', async () => {
  const infra = resource(s3(), { env: { TF_CLI_CONFIG_FILE: '/dev/null', TF_LOG: 'info' } });
  const inputs = {
    'repo/main.tf': `terraform {\n backend "gcs" {}\n}\nmodule "m" { source = "./m" }\nresource "null_resource" "n" {}
      output "root" { value = "plain" }\noutput "inner" { value = module.m.word }`,
    'repo/m/main.tf': 'output "word" { value = "plain" }',
    'repo/plugins': { link: join(tools, 'env/plugins') },
    'extra/root_override.tf': 'output "root" { value = "overridden" }',
    'extra/m_override.tf': 'output "word" { value = "overridden too" }',
  };
  const params = {
    plugin_dir: 'plugins',
    override_files: ['extra/root_override.tf'],
    module_override_files: [{ src: 'extra/m_override.tf', dst: 'repo/m' }],
  };
  const applied = await infra.applyPlan(await infra.plan(inputs, params));
  expect(applied.metadata).toMatchObject({ root: 'overridden', inner: 'overridden too' });
  expect(applied.log).toContain('[INFO]');
});

test('import_files are reviewed as part of the plan, and skip what is present, gone or imported already', async () => {
  const infra = resource(s3());
  const inputs = {
    'repo/main.tf': `resource "terraform_data" "a" { count = 1 }\nmodule "m" { source = "./m" }\nresource "terraform_data" "own" {}
      removed { from = terraform_data.gone }
      import {\n to = terraform_data.own\n id = "own-block"\n}\noutput "ids" { value = [terraform_data.a[0].id, module.m.id, terraform_data.own.id] }`,
    'repo/m/main.tf':
      'resource "terraform_data" "b" { for_each = toset(["k"]) }\noutput "id" { value = terraform_data.b["k"].id }',
    'ids/a.yml':
      '\ufeffterraform_data.a[0]: 007\r\nmodule.m.terraform_data.b["k"]: a${b}"c\r\nterraform_data.gone: x\r\nterraform_data.own: y',
    'ids/b.yml': '# Nothing yet',
  };
  const params = { import_files: ['ids/a.yml', 'ids/b.yml'] };
  const plan = await infra.plan(inputs, params);
  expect(plan.json('summary.json').counts).toMatchObject({ import: 3, create: 0 });
  expect(plan.put.log).toContain('terraform_data.gone has left the configuration');
  expect((await infra.backend.state('prod')).resources).toEqual([]);
  expect(await infra.outputs(await infra.applyPlan(plan))).toEqual({ ids: ['007', 'a${b}"c', 'own-block'] });
  expect((await infra.apply(inputs, params)).log).toContain('is up to date');
});

test('private_key reaches git through an agent that ends with the step, and is never on disk', async () => {
  const sshd = await startSshd();
  try {
    const [origin, seen, tmp] = [
      writeFiles(freshDir(), { 'main.tf': 'output "word" { value = "cloned" }' }),
      trace(),
      freshDir(),
    ];
    await execa(
      'sh',
      ['-c', 'git init -q . && git add . && git -c user.name=t -c user.email=t@example.com commit -qm first'],
      { cwd: origin },
    );
    const fragment = sshd.key.private.split('\n')[3];
    const look = `echo "$SSH_AUTH_SOCK" >> ${seen.path}; pgrep_agent=$(grep -l "$SSH_AUTH_SOCK" /proc/[0-9]*/cmdline | head -1); echo "$pgrep_agent" >> ${seen.path}; ssh-add -l >> ${seen.path}; grep -rlF -f ${sshd.dir}/fragment ${tmp} .. >> ${seen.path} || :`;
    writeFiles(sshd.dir, { fragment });
    const inputs = repo(
      `module "m" { source = "git::ssh://${user}@127.0.0.1:${sshd.port}${origin}" }\noutput "word" { value = module.m.word }\n${running('look', look)}`,
    );
    const infra = resource(s3(), { private_key: sshd.key.private.replaceAll('\n', '\r\n') });
    const known = (key) => ({ known_hosts: `[127.0.0.1]:${sshd.port} ${key}` });
    expect((await infra.failedApply(inputs, known((await newKey()).public))).log).toMatch(
      /Host key verification\s+(│\s+)?failed/,
    );
    await infra.apply(inputs, { action: 'preview', ...known(sshd.hostKey) });

    const plan = await infra.plan(inputs);
    await sshd.stop();
    const applied = await infra.applyPlan(plan, {}, {}, { env: { TMPDIR: tmp } });
    expect(applied.metadata.word).toBe('cloned');
    const [socket, agent, identity, ...copies] = seen.lines();
    expect(identity).toContain('ED25519');
    expect(copies).toEqual([]);
    await until(() => !isRunning(agent.split('/')[2]));
    expect(existsSync(socket)).toBe(false);
    expect(filesUnder(tmp)).toEqual([]);
  } finally {
    await sshd.stop();
  }
});

describe('plan_run', () => {
  const planRun = { plan_run: true, vars: { ignored: 1 }, parallelism: 2 };

  test("applies the plan of the mounted commit, and never another commit's", async () => {
    const infra = resource(s3());
    const first = await infra.apply({ ...holding('first'), 'repo/.git/HEAD': 'a' }, { plan_only: true });
    const second = await infra.apply(holding('second'), { plan_only: true });
    const { error } = await infra.failedApply(holding('third'), planRun);
    expect(error).toMatch(
      new RegExp(`no pending plan.*${first.version.plan_id}.*${second.version.plan_id}.*add "plan:`, 's'),
    );
    expect((await infra.apply({ ...holding('first'), 'repo/.git/HEAD': 'b' }, planRun)).metadata.value).toBe('first');
  });

  test("refuses to choose between plans whose variables differ, and takes this resource's fetched plan", async () => {
    const infra = resource(s3());
    const one = await infra.plan(echoing('size'), { vars: { size: 'one' } });
    await infra.apply(echoing('size'), { plan_only: true, vars: { size: 'two' } });
    expect((await infra.failedApply(echoing('size'), planRun)).error).toContain('differ in their variables');
    const foreign = await resource(s3()).plan(holding('foreign'));
    const applied = await infra.apply({ ...echoing('size'), ...one.inputs, other: { dir: foreign.dir } }, planRun);
    expect(applied.metadata.size).toBe('one');
  });

  test('takes a destroy plan only beside action: destroy', async () => {
    const infra = resource(s3());
    await infra.apply(holding('a'));
    const plan = await infra.plan(holding('a'), { action: 'destroy' });
    await infra.failedApply(holding('a'), planRun);
    expect((await infra.failedApply(plan.inputs, { ...planRun, terraform_source: null })).error).toContain(
      'action: destroy',
    );
    expect((await infra.apply(holding('a'), { ...planRun, action: 'destroy' })).version.destroyed).toBe('true');
  });
});

describe.each(STORES)('on %s', (_, store) => {
  test('the pool pattern: a random name, a get, env_name_file, a destroy and its get', async () => {
    const infra = resource(store(), { env_name: null, terraform_source: 'repo' });
    const created = await infra.put({ generate_random_name: true }, holding('a'));
    const got = await infra.get(created.version, { output_statefile: true });
    expect(got.file('name')).toMatch(/^[a-z]+-[a-z]+$/);
    expect(await infra.backend.workspaces()).toEqual([got.file('name')]);
    expect(addressesIn(got.json('terraform.tfstate'))).toEqual(['terraform_data.it']);
    expect(statSync(join(got.dir, 'terraform.tfstate')).mode & 0o777).toBe(0o600);

    const destroyed = await infra.put(
      { env_name_file: 'lock/name', action: 'destroy' },
      { ...holding('a'), lock: { dir: got.dir } },
    );
    expect(destroyed.version).toEqual({ env_name: got.file('name'), destroyed: 'true', run_id: expect.any(String) });
    const after = await infra.get(destroyed.version, { action: 'destroy' });
    expect(after.file('name')).toEqual(got.file('name'));
    expect(after.json('metadata')).toEqual({});
    expect(await infra.backend.workspaces()).toEqual([]);
  });

  test('existing state is adopted, and a left-over plan workspace is left alone', async () => {
    const infra = resource(store());
    const hand = await byHand(infra.backend, { 'main.tf': holding('old')['repo/main.tf'] });
    await hand('prod', 'apply', '-auto-approve');
    writeFiles(hand.cwd, { 'main.tf': 'output "plan_content" { value = "UEsDBA==" }' });
    await hand('prod-plan', 'apply', '-auto-approve');
    const [{ serial, lineage }, leftOver] = [await infra.backend.state('prod'), await infra.backend.state('prod-plan')];
    const version = { env_name: 'prod', serial: String(serial), lineage };

    expect(await infra.with({ env_name: null, env_pattern: 'prod*' }).check()).toEqual([version]);
    expect(await infra.with({ env_name: 'prod-plan' }).check()).toEqual([]);
    const got = await infra.get(version);
    expect(got.version).toEqual(version);
    expect(got.json('metadata')).toEqual({ value: 'old' });
    expect(got.metadata.value).toBe('old');
    expect((await infra.put({ action: 'retire', match: 'prod*' })).log).toMatch(
      /WHY\nprod +skipped +never applied[^\n]*$/,
    );
    expect((await infra.failedPut({ action: 'destroy' })).error).toContain('Give terraform_source');

    await infra.apply(holding('new'));
    const old = await infra.get({ env_name: 'prod', serial: String(serial) }, { output_statefile: true });
    expect(old.json('metadata')).toEqual({ value: 'old' });
    expect(old.json('terraform.tfstate').outputs.value.value).toBe('new');
    expect(old.log).toContain('has moved');
    expect((await infra.failedGet({ ...version, serial: '999' })).error).toContain('no longer at serial 999');
    expect(await infra.backend.state('prod-plan')).toEqual(leftOver);
  });
});

test('output_planfile writes the JSON of a plan, privately', async () => {
  const infra = resource(s3());
  const got = await infra.get((await infra.apply(holding('a'), { plan_only: true })).version, {
    output_planfile: true,
  });
  expect(got.json('plan.json').resource_changes[0].change.after.input).toBe('a');
  expect(statSync(join(got.dir, 'plan.json')).mode & 0o777).toBe(0o600);
});

test('migrated_from_storage moves a state once, and never over one that exists', async () => {
  const [origin, folder] = [resource(s3()), unique()];
  await origin.apply(holding('old'));
  const { objects } = origin.backend;
  const state = await objects.get(origin.backend.stateKey('prod'));
  const storage = {
    bucket: BUCKET,
    bucket_path: folder,
    access_key_id: KEYS.accessKeyId,
    secret_access_key: KEYS.secretAccessKey,
    endpoint: process.env.TEST_S3,
  };
  const infra = resource(s3(), { migrated_from_storage: storage });
  await objects.put(`${folder}/prod.tfstate.tainted`, state);

  const [version] = await infra.check();
  expect(await infra.outputs({ version })).toEqual({ value: 'old' });
  expect((await infra.apply(holding('old'), { action: 'preview' })).metadata.changes).toBe('no changes');
  expect(await infra.backend.workspaces()).toEqual([]);
  expect((await infra.apply(holding('new'))).metadata.changes).toBe('1 updated, 1 output changed');
  expect(await objects.list(folder)).toEqual([`${folder}/prod.tfstate.migrated`]);

  await objects.put(`${folder}/prod.tfstate`, JSON.stringify({ ...JSON.parse(state), lineage: 'another', serial: 99 }));
  expect((await infra.apply(holding('new'))).log).toMatch(/already has a state in the backend.*is up to date/s);
  expect(await objects.list(folder)).toContain(`${folder}/prod.tfstate`);
});
