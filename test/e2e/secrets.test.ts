import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { s3 } from '../support/backends.ts';
import { ENGINES, holding, repo, resource, running } from '../support/resource.ts';
import { storedBytes } from '../support/stored.ts';

const data = (name, input) => `resource "terraform_data" "${name}" { input = ${input} }\n`;

/** All that people see of a plan, and of these other steps. */
const seenOf = (plan, ...steps) =>
  [
    ...['plan.txt', 'plan.md', 'plan.html', 'summary.json'].map(plan.file),
    ...[plan.put, plan, ...steps].flatMap(({ log, stdout }) => [log, stdout]),
  ].join('\n');

describe.each(ENGINES)('on %s', (engine) => {
  // Each secret is a chain of marked words with awkward text between them, so that any part of it that survives is found.
  test('no generated secret survives in any output, however the engine spells it', async () => {
    const glue = fc.constantFrom(
      ' ',
      '"',
      '\\',
      '\n',
      '\r\n',
      '\t',
      '${',
      '%{',
      '<&>',
      'e\u0301',
      '😀',
      '\u200b',
      '\u001b[2K',
      "'",
      ' = ',
      '',
    );
    const chain = fc.array(fc.tuple(fc.stringMatching(/^[a-z0-9]{4}$/), glue), { minLength: 1, maxLength: 14 });
    const text = chain.map((links) => `${links.map(([word, between]) => `zq${word}${between}`).join('')}zqlast`);
    const secret = fc.oneof(
      text,
      text.map((password) => JSON.stringify({ user: 'app', in: JSON.stringify([password]) })),
    );
    const [first, second] = fc.sample(fc.array(secret, { minLength: 15, maxLength: 15 }), { seed: 13, numRuns: 2 });
    const main = `variable "marked" { sensitive = true }\nvariable "api_tokens" {}\nvariable "fail" { default = false }
      ${data('marked', 'var.marked')}${data('json', 'jsonencode(var.marked)')}${data('unmarked', 'nonsensitive(var.marked)')}
      ${data('inside', '[for s in var.api_tokens : "a ${s} b ${jsonencode(s)}"]')}${data('keys', '{ for s in var.api_tokens : s => 1 }')}
      resource "terraform_data" "each" {
        for_each = toset(var.api_tokens)
        provisioner "local-exec" {
          command = "printf '%s\\\\n' \\"$S\\" # \${jsonencode(each.key)}"
          environment = { S = each.key }
        }
        lifecycle {
          precondition {
            condition = !var.fail || each.key == ""
            error_message = "A message that is long enough for the engine to wrap it: \${each.key}"
          }
        }
      }
      output "careless" { value = var.api_tokens }`;
    const vars = (secrets) => ({ marked: secrets, api_tokens: secrets });
    const infra = resource(s3(), { engine });
    const made = await infra.apply(repo(main), { vars: vars(first) });
    expect((await infra.outputs(made)).careless).toEqual(first.map((each) => each.normalize()));
    const plan = await infra.plan(repo(main), { vars: vars(second) });
    const applied = await infra.applyPlan(plan);
    const failed = await infra.failedApply(repo(main), { vars: { ...vars(second), fail: true } });
    const seen = seenOf(plan, made, applied, failed, await infra.put({ action: 'destroy' }));
    expect(seen.split('\n').filter((line) => /zq[a-z0-9]{4}/.test(line))).toEqual([]);
    expect(plan.file('plan.txt')).toContain('jsonencode(');
  });

  test('a generated secret that is removed or rotated between two runs stays masked, and its neighbours readable', async () => {
    const word = fc.stringMatching(/^zq[a-z0-9]{4}["<&$ é]zq[a-z0-9]{4}$/);
    const distinct = fc.uniqueArray(word, { minLength: 12, maxLength: 12, selector: (text) => text.slice(0, 6) });
    const [words] = fc.sample(distinct, { seed: 27, numRuns: 1, unbiased: true });
    const [removed, before, after] = [0, 4, 8].map((at) => words.slice(at, at + 4));
    const using = (name, host) => `variable "${name}" {}
      ${data(`${name}_plain`, `var.${name}`)}${data(`${name}_text`, `[for s in var.${name} : "login \${s} at ${host}"]`)}
      ${data(`${name}_json`, `jsonencode([for s in var.${name} : { word = s, host = "${host}" }])`)}`;
    const map = `variable "map" { sensitive = true }\n${data('map', 'var.map')}`;
    const infra = resource(s3(), { engine });
    await infra.apply(repo(using('api_tokens', 'one') + using('passwords', 'one') + map), {
      vars: { api_tokens: removed, passwords: before, map: { zqkeya: 'zqvalue', 'zqkeyb b': 'x' } },
    });
    const inputs = repo(using('passwords', 'two') + map);
    const vars = { passwords: after, map: { zqkeyc: 'zqother' } };
    // This apply replaces the saved inputs, and leaves the old secrets in the state.
    const partly = await infra.apply(inputs, { vars, targets: ['terraform_data.passwords_plain'] });
    const plan = await infra.plan(inputs, { vars });
    const seen = seenOf(plan, partly, await infra.applyPlan(plan));
    expect(seen.split('\n').filter((line) => /zq[a-z0-9]{4}/.test(line))).toEqual([]);
    expect(plan.file('plan.txt')).toMatch(/host += "one" -> "two"/);
    const stored = await storedBytes(infra.backend);
    expect([...removed, ...before].filter((secret) => stored.includes(secret.slice(0, 6)))).toEqual([]);
  });

  test('a secret is known before the engine can print it', async () => {
    const env = { TF_CLI_ARGS_plan: '-var-file=s.tfvars -var api_key=hush-flag' };
    const infra = resource(s3(), { engine, env });
    const inputs = (more) =>
      repo(
        `variable "db_password" {}\nvariable "api_key" {}\ndata "local_sensitive_file" "it" { filename = "word.txt" }
         import {\n to = terraform_data.imported\n id = "hush-import"\n}
         resource "terraform_data" "imported" { triggers_replace = sensitive(join("-", ["hush", "import"])) }
         ${running('it', 'cat word.txt; echo; env', 'input = [var.db_password, var.api_key]')}${more}`,
        {
          'repo/s.tfvars': 'db_password = "hush-file"',
          'repo/word.txt': 'hush-data',
          'repo/twice.tf.json': '{"variable": {"twice": {"sensitive": true}}, "variable": {"other": {"default": 1}}}',
        },
      );
    const params = { env: { TF_VAR_twice: 'hush-twice' } };
    const broken =
      'output "a" { value = [tonumber(var.db_password), sensitive("hush-literal"), sensitive(upper("hush-inner"))] }';
    const failed = await infra.apply(inputs(broken), { ...params, action: 'preview', report_errors: true });
    const page = await infra.get(failed.version);
    expect(page.file('plan.md')).toContain('sensitive(<sensitive>)');
    const applied = await infra.apply(inputs(''), params);
    expect(applied.log).toContain('terraform_data.imported: Preparing import...\n');
    expect(seenOf({ ...page, put: failed }, applied).match(/.*hush-.*/g)).toBeNull();
  });
});

test('values under names that mark a secret are masked, in every option that sets variables', async () => {
  const echo = 'echo "$ARM_CLIENT_SECRET $GITHUB_TOKEN $PGPASSWORD $DEPLOY_TOKEN $REGION"';
  const infra = resource(s3(), {
    env: { ARM_CLIENT_SECRET: 'hush-1', REGION: 'eu-west-1' },
    vars: { db_password: 'hush-2' },
  });
  const inputs = repo(
    `variable "db_password" {}\nvariable "api_key" {}\nvariable "token" { default = "hush-3" }
     ${running('it', echo, 'input = [var.db_password, var.api_key, var.token]')}`,
    { 'v/a.tfvars': 'api_key = "hush-4"' },
  );
  const { log } = await infra.apply(inputs, {
    env: { GITHUB_TOKEN: 'hush-5', PGPASSWORD: 'hush-6' },
    var_files: ['v/a.tfvars'],
    provision: [{ name: 'task', env: { DEPLOY_TOKEN: 'hush-7' }, steps: [{ local: echo }] }],
  });
  expect(log).not.toContain('hush');
  expect(log).toContain('[local] <sensitive> <sensitive> <sensitive> <sensitive> eu-west-1');
});

test("another environment's sensitive output stays secret, when it is applied, rotated and destroyed", async () => {
  const [db, app] = [resource(s3()), resource(s3())];
  const fetched = async (word) => {
    const outputs = `output "word" {\n value = "${word}"\n sensitive = true\n}\noutput "host" { value = "db.internal" }`;
    const got = await db.get((await db.apply(repo(outputs))).version);
    expect(got.json('metadata').word).toBe(word);
    return { db: { dir: got.dir } };
  };
  const inputs = repo(`variable "word" {}\nvariable "host" {}\noutput "url" { value = "\${var.word}@\${var.host}" }
    ${running('it', 'echo ${self.input.word}', 'input = { word = var.word, host = var.host }')}`);
  const params = { var_files: ['db/metadata'] };
  const first = await app.plan({ ...inputs, ...(await fetched('hush-first')) }, params);
  const applied = await app.applyPlan(first);
  const second = await app.plan({ ...inputs, ...(await fetched('hush-second')) }, params);
  const seen =
    seenOf(first, applied) + seenOf(second, await app.applyPlan(second), await app.put({ action: 'destroy' }));
  expect(seen).not.toContain('hush');
  expect(first.file('plan.txt')).toContain('host = "db.internal"');
  expect(applied.metadata.url).toBe('<sensitive>@db.internal');
});

test('an address stays whole although a secret is spelt like its name', async () => {
  const infra = resource(s3(), { env: { PGPASSWORD: 'postgres' }, guard: { protect: ['terraform_data.postgres'] } });
  const inputs = (trigger) =>
    repo(`resource "terraform_data" "postgres" {\n input = "postgres"\n triggers_replace = ${trigger}\n}`);
  const made = await infra.apply(inputs(1));
  const plan = await infra.plan(inputs(2));
  const refused = await infra.refusePlan(plan);
  expect(made.log).toContain('terraform_data.postgres: Creation complete');
  expect(made.log).toMatch(/resource "terraform_data" "postgres".*input += <sensitive>/s);
  expect(refused.error).toContain('would replace terraform_data.postgres');
  expect(seenOf(plan, made, refused)).not.toMatch(/terraform_data\W+<sensitive>|= "postgres"/);
});

test('control characters in keys and values are shown escaped, and colours stay', async () => {
  const infra = resource(s3());
  const inputs = (keys) =>
    repo(`variable "text" {}\noutput "text" { value = var.text }
      resource "terraform_data" "it" {\n for_each = toset(${keys})\n input = "one\\n\${var.text}\\n"\n}`);
  const vars = { text: 'a\u001b[2Kb\rc\bd\u001b[8m' };
  const made = await infra.apply(inputs('[var.text]'), { vars });
  const plan = await infra.plan(inputs('[]'), { vars });
  const shown = [
    plan.file('plan.txt'),
    plan.file('plan.md'),
    made.metadata.text,
    plan.colouredLog,
    plan.put.colouredLog,
  ];
  for (const text of shown) {
    expect(text).toContain('a\\x1b[2Kb\\rc\\bd\\x1b[8m');
    expect(text).not.toMatch(/\p{Cc}\[(2K|8m)|[\r\b]/u);
  }
  expect(plan.colouredLog).toContain('\u001b[31m-');
});

test('after a destroy, nothing stored holds the sensitive variables', async () => {
  const infra = resource(s3(), { vars: { word: 'hush-forever' } });
  const inputs = repo(`variable "word" { sensitive = true }\n${data('it', 'var.word')}`);
  const plan = await infra.plan(inputs);
  await infra.applyPlan(plan);
  await infra.apply(inputs, { action: 'preview' });
  await infra.backend.setObject('prod', `${plan.id.slice(0, -6)}000000/bundle`, 'left by a killed put: hush-forever');
  await infra.applyPlan(await infra.plan({}, { action: 'destroy', terraform_source: null }));
  expect(await storedBytes(infra.backend)).not.toContain('hush-forever');
  expect((await infra.get(plan.version, { output_planfile: true })).log).toContain('There is no plan.json');
});

test.each([
  ['changes nothing', (infra) => infra.apply(holding('a'))],
  ['applies a plan stored under the old key', (infra, plan) => infra.applyPlan(plan)],
])('a put that %s finishes the rotation of encryption_key', async (name, put) => {
  const backend = s3();
  const keyed = (...encryption_key) => resource(backend, { encryption_key });
  const plan = await keyed('old').plan(holding('a'));
  if (name === 'changes nothing') await keyed('old').applyPlan(plan);
  const applied = await put(keyed('new', 'old'), plan);
  const infra = keyed('new');
  expect(await infra.outputs(applied)).toEqual({ value: 'a' });
  expect((await infra.get(plan.version, { output_planfile: true })).json('plan.json').format_version).toBeDefined();
  expect((await infra.put({ action: 'preview' })).metadata.changes).toBe('no changes');
  await infra.apply(holding('a'));
  expect((await infra.put({ action: 'destroy' })).version.destroyed).toBe('true');
});
