// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Terraform's templates
// The apply has the files that the plan had, and no others.
import { readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { addressesIn, s3 } from '../support/backends.ts';
import { freshDir, writeFiles } from '../support/machine.ts';
import { ENGINES, repo, resource, running, trace, watchedEngine } from '../support/resource.ts';
import { storedBytes } from '../support/stored.ts';

const ODD = ['a b', '@at', '-dash', 'ünï', '~concourse_mine', 'back\\slash'];
const later = (expression) => `resource "terraform_data" "first" {}
  resource "terraform_data" "second" { input = [terraform_data.first.id, ${expression}] }
  output "read" { value = terraform_data.second.output[1] }\n`;

describe.each([
  ['nothing', false],
  ['a newer commit', true],
])('an apply job that mounts %s', (_, mounts) => {
  test('gets what functions read from var_files, other inputs, ignored files and .git', async () => {
    const infra = resource(s3());
    const main = later(`join(",", concat(
      [yamldecode(file("settings.yml")).word, file("../\${var.input}/image.txt"), file(".git/ref"), file("link")],
      [templatefile("private/outer.tpl", {}), fileexists("../build/new")],
      [for name in fileset("../build", "*.cfg") : name]))`);
    const commit = (word) =>
      repo(`variable "input" {}\nvariable "word" {}\n${main}`, {
        'repo/.terraformignore': 'private/\n',
        'repo/settings.yml': `word: ${word}\ninput: build`,
        'repo/.git/ref': word,
        'repo/link': { link: 'private/target' },
        'repo/private/target': word,
        'repo/private/outer.tpl': '${file("private/inner")}',
        'repo/private/inner': word,
        'build/image.txt': word,
        [`build/${word}.cfg`]: '',
        [`build/${word}`]: '',
      });
    const plan = await infra.plan(commit('old'), { var_files: ['repo/settings.yml'] });
    const { metadata } = await infra.applyPlan(plan, {}, mounts ? commit('new') : {});
    expect(metadata.read).toBe('old,old,old,old,old,false,old.cfg');
  });

  test('runs the ignored scripts of the plan, and so does a destroy', async () => {
    const [infra, seen] = [resource(s3()), trace()];
    const main = running('it', 'sh scripts/run.sh') + running('end', 'sh ../build/end.sh', '', 'destroy');
    const commit = (word) =>
      repo(main, {
        'repo/.terraformignore': 'scripts/\nassets/\n!assets/needed.txt\n',
        'repo/scripts/run.sh': `. "$(dirname "$0")/lib.sh"; find $(echo assets) odd -type f -exec cat {} + >> ${seen.path}`,
        'repo/scripts/lib.sh': seen.echo(`lib ${word}`),
        'repo/assets/needed.txt': `needed ${word}\n`,
        [`repo/assets/${word}.txt`]: `ignored ${word}\n`,
        ...Object.fromEntries(ODD.map((name) => [`repo/odd/${name}`, `${name} ${word}\n`])),
        'build/end.sh': seen.echo(`end ${word}`),
      });
    const newer = mounts ? commit('new') : {};
    await infra.applyPlan(await infra.plan(commit('old')), {}, newer);
    await infra.put({ action: 'destroy' }, newer);
    expect(seen.lines().sort()).toEqual(['lib', 'needed', 'end', ...ODD].map((name) => `${name} old`).sort());
  });
});

test('an ignored file that nothing names stays for the apply only if it is unchanged', async () => {
  const [infra, seen] = [resource(s3()), trace()];
  const commit = (word) =>
    repo(running('it', `cat $(echo cache)/* ../$(echo task)/token >> ${seen.path}`), {
      'repo/.terraformignore': 'cache/',
      'repo/cache/same': 'same\n',
      'repo/cache/changed': `${word}\n`,
    });
  const plan = await infra.plan(commit('old'));
  const { log } = await infra.applyPlan(plan, {}, { ...commit('new'), 'task/token': 'token\n' });
  expect(seen.lines()).toEqual(['same', 'token']);
  expect(log).toContain('have changed since: "repo/cache/changed"');
});

test("unread var_files, ephemeral values, a connection's key and the backend's credentials are not stored", async () => {
  const infra = resource(s3());
  const inputs = repo(
    `variable "token" { ephemeral = true }
    ${later('filemd5("token.yml")')}
    resource "terraform_data" "host" {
      connection {
        host        = "127.0.0.1"
        private_key = file("../keys/id")
      }
      provisioner "remote-exec" { inline = ["true"] }
    }
    ${running('it', 'ls . .terraform .terraform/*')}`,
    {
      'repo/token.yml': 'token: ephemeral-value',
      'repo/envs/prod/vars.yml': 'undeclared: unread-value',
      'repo/current': { link: 'envs/prod' },
      'keys/id': 'private-key-value',
    },
  );
  const plan = await infra.plan(inputs, { var_files: ['./repo/current/vars.yml', 'repo/token.yml'] });
  const stored = await storedBytes(infra.backend);
  for (const secret of ['ephemeral-value', 'unread-value', 'private-key-value', '[concourse-backend]']) {
    expect(stored).not.toContain(secret);
  }
  const { error } = await infra.refusePlan(plan, { vars: { token: 'ephemeral-value' } });
  expect(error).toMatch(/reads "repo\/token.yml", "keys\/id", which is not stored.*Give this put the inputs/);
});

test('a var_file with an ephemeral value that a function reads comes from the apply job', async () => {
  const infra = resource(s3());
  const inputs = repo(`variable "token" { ephemeral = true }\n${later('yamldecode(file("vars.yml")).word')}`, {
    'repo/vars.yml': 'token: ephemeral-value\nword: plain',
  });
  const params = { var_files: ['repo/vars.yml'] };
  expect((await infra.applyPlan(await infra.plan(inputs, params), params, inputs)).metadata.read).toBe('plain');
});

test("a local backend's state stays in place, although it lies among the ignored files", async () => {
  const dir = freshDir();
  const infra = resource({ source: { backend_config: { path: join(dir, 'repo/state/terraform.tfstate') } } });
  await infra.apply(repo(running('it', 'true'), { 'repo/.terraformignore': 'state/' }), {}, { dir });
  expect((await infra.put({ action: 'destroy' }, {}, { dir })).metadata.changes).toMatch(/^1 /);
});

test('a directory that a newer commit adds is gone during the apply, and back afterwards', async () => {
  const infra = resource(s3());
  const main = repo(running('it', 'test ! -e added'));
  const { file } = await infra.applyPlan(await infra.plan(main), {}, { ...main, 'repo/added/deep/x': 'new' });
  expect(file('repo/added/deep/x')).toBe('new');
});

test("a command's file in an input that only the apply job mounts gives a warning, and is used", async () => {
  const infra = resource(s3());
  const plan = await infra.plan(repo(running('it', 'cat ../build/token')));
  expect(plan.put.log).toContain('Warning: Provisioners name "build/token", in no input of this step');
  await infra.applyPlan(plan, {}, { 'build/token': '' });
});

test('a command that asks git needs the commit of the plan', async () => {
  const infra = resource(s3());
  const commit = (id) => repo(running('it', 'true || git rev-parse HEAD'), { 'repo/.git/HEAD': id });
  const plan = await infra.plan(commit('aaaa'));
  expect((await infra.refusePlan(plan, {}, commit('bbbb'))).error).toMatch(/"repo\/.git".*has in another version/);
  expect(addressesIn(await infra.backend.state('prod'))).toEqual([]);
  await infra.applyPlan(plan, {}, { ...commit('aaaa'), 'repo/.git/index': 'of another clone' });
});

test("a provisioner's script in an input that neither job mounts is refused before the apply", async () => {
  const infra = resource(s3());
  const main = `resource "terraform_data" "it" {
    connection { host = "127.0.0.1" }
    provisioner "remote-exec" { script = "../build/setup.sh" }
  }`;
  expect((await infra.refusePlan(await infra.plan(repo(main)))).error).toContain('reads "build/setup.sh"');
});

describe('a destroy by name', () => {
  test('uses the saved inputs, however source spells a terraform_source that is not mounted', async () => {
    const infra = resource(s3(), { terraform_source: './other/../repo/' });
    await infra.put({}, repo(running('it', 'true')));
    expect((await infra.put({ action: 'destroy' })).version.destroyed).toBe('true');
  });

  test('says that override files do not count', async () => {
    const infra = resource(s3());
    await infra.apply(repo(running('it', 'true')));
    const { log } = await infra.put(
      { action: 'destroy', override_files: ['x/a_override.tf'] },
      { 'x/a_override.tf': '' },
    );
    expect(log).toMatch(/Warning: override_files .* do not count .*"x\/a_override.tf"/);
  });
});

/** Shell text for a path that no search can see. */
const unforeseen = (path) => `$(echo ${btoa(path)} | base64 -d)`;

test('in another input too, what has changed or is new is set aside, unless the put itself names it', async () => {
  const infra = resource(s3());
  const seen = trace();
  const main = repo(running('it', `cat ${unforeseen('../scripts')}/* "$CONFIG" >> ${seen.path}`));
  const scripts = (word) => ({
    'scripts/same': 'same\n',
    'scripts/changed': `changed ${word}\n`,
    [`scripts/only-${word}`]: `only ${word}\n`,
    'settings/config': `config ${word}\n`,
  });
  const env = { CONFIG: '../settings/config' };
  const plan = await infra.plan({ ...main, ...scripts('old') }, { env });
  const { log, file } = await infra.applyPlan(plan, { env }, scripts('new'));
  expect(seen.lines()).toEqual(['same', 'config new']);
  expect(log).toContain('have changed since: "scripts/changed"');
  expect(log).toContain('the plan did not have them: "scripts/only-new"');
  expect(file('scripts/changed')).toBe('changed new\n');
});

describe('a credential in another input that a command reads', () => {
  const setUp = () => {
    const seen = trace();
    const job = (word) => repo(running('it', `cat ../creds/kubeconfig >> ${seen.path}`), { 'creds/kubeconfig': word });
    return { infra: resource(s3()), seen, job };
  };

  test('is not stored, and another one is refused until it is called fresh', async () => {
    const { infra, seen, job } = setUp();
    const plan = await infra.plan(job('token-of-the-plan'));
    expect(await storedBytes(infra.backend)).not.toContain('token-of-the-plan');
    const { error } = await infra.refusePlan(plan, {}, job('new'));
    expect(error).toMatch(/fresh: \["creds\/kubeconfig"\].*include: \["creds\/kubeconfig"\]/s);
    await infra.applyPlan(plan, { fresh: ['creds/kubeconfig'] }, job('new'));
    expect(seen.lines()).toEqual(['new']);
  });

  test('is stored if include lists it', async () => {
    const { infra, seen, job } = setUp();
    await infra.applyPlan(await infra.plan(job('old'), { include: ['creds'] }), {}, job('new'));
    expect(seen.lines()).toEqual(['old']);
  });
});

test('what is fresh is never stored, must be mounted, and may differ', async () => {
  const infra = resource(s3());
  const seen = trace();
  const main = running('it', `cat ../made/x session >> ${seen.path}`);
  const job = (word) => repo(main, { 'made/x': `${word}-value\n`, 'repo/session': `${word}-value\n` });
  const fresh = ['made', 'repo/session'];
  expect((await infra.failedApply(job('old'), { fresh: ['maid'] })).error).toContain('fresh: "maid" does not exist');
  expect((await infra.failedApply(job('old'), { fresh: ['repo'] })).error).toContain('holds the root module');
  const plan = await infra.plan(job('old'), { fresh });
  expect(await storedBytes(infra.backend)).not.toContain('old-value');
  expect((await infra.refusePlan(plan)).error).toMatch(/"made", "repo\/session", .* does not have/);
  await infra.applyPlan(plan, {}, job('new'));
  expect(seen.lines()).toEqual(['new-value', 'new-value']);
});

test('with recheck, the apply has what the reviewed plan wrote, and not what the second one did', async () => {
  const seen = trace();
  // As a data source that builds an archive would.
  const { path } = watchedEngine(
    'if [ "$1" = plan ]; then echo "$BUILT" > ../build/app.zip; touch "../build/$BUILT"; fi',
  );
  const infra = resource(s3(), { engine_path: path, bundle: 'modules', guard: { recheck: true } });
  const main = running('it', `cat ../build/app.zip >> ${seen.path}; test ! -e ${unforeseen('../build/second')}`);
  const files = { 'repo/app/main.tf': main, 'repo/build/.keep': '' };
  const plan = await infra.plan(files, { terraform_source: 'repo/app', env: { BUILT: 'reviewed' } });
  await infra.applyPlan(plan, { env: { BUILT: 'second' } });
  expect(seen.lines()).toEqual(['reviewed']);
});

test('names that are not UTF-8 are stored and set aside like any other, and a link to nothing is passed over', async () => {
  const infra = resource(s3());
  const seen = trace();
  const job = (word) => {
    const dir = writeFiles(
      freshDir(),
      repo(running('it', `cat odd/caf* | sort >> ${seen.path}; ls -b odd >> ${seen.path}`), { 'repo/odd/.keep': '' }),
    );
    writeFileSync(Buffer.from(join(dir, `repo/odd/caf\xe9-${word}`), 'latin1'), `${word}\n`);
    symlinkSync('nowhere', join(dir, 'repo/terraform.tfvars'));
    return dir;
  };
  const plan = await infra.plan({}, {}, { dir: job('old') });
  const { dir } = await infra.applyPlan(plan, {}, {}, { dir: job('new') });
  expect(seen.lines()).toEqual(['old', 'caf\\351-old']);
  expect(readdirSync(join(dir, 'repo/odd'), 'latin1')).toEqual(['.keep', 'caf\xe9-new']);
});

describe("the apply's init is no stricter than the plan's", () => {
  test.each(ENGINES)('%s: a provider that only an ignored test module needs', async (engine) => {
    const infra = resource(s3(), { engine });
    const files = repo('resource "terraform_data" "it" {}', {
      'repo/.terraformignore': 'tests/',
      'repo/tests/a.tftest.hcl': 'run "a" {\n  module {\n    source = "./tests/setup"\n  }\n}\n',
      'repo/tests/setup/main.tf': 'resource "null_resource" "it" {}',
    });
    expect((await infra.applyPlan(await infra.plan(files))).metadata.changes).toMatch(/^1 /);
  });

  test("OpenTofu: a provider from Terraform's registry", async () => {
    const infra = resource(s3(), { engine: 'opentofu' });
    const files = repo(`terraform {
        required_providers {
          null = { source = "registry.terraform.io/hashicorp/null" }
        }
      }
      resource "null_resource" "it" {}`);
    expect((await infra.applyPlan(await infra.plan(files))).metadata.changes).toMatch(/^1 /);
  });
});
