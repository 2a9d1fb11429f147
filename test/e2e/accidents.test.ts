import { expect, test } from '@jest/globals';
import { s3 } from '../support/backends.ts';
import { measuring } from '../support/measuring.ts';
import { holding, repo, resource } from '../support/resource.ts';

test('no plan takes an instance out of its protection', async () => {
  const infra = resource(s3(), { guard: { protect: ['terraform_data.db'] } });
  await infra.apply(repo('resource "terraform_data" "db" {}'));
  const moved = repo(
    'resource "terraform_data" "old" {}\nmoved {\nfrom = terraform_data.db\nto = terraform_data.old\n}',
  );
  const removed = repo('removed {\nfrom = terraform_data.db\nlifecycle { destroy = false }\n}');
  const move = 'would move terraform_data.db to terraform_data.old';
  expect((await infra.failedApply(moved)).error).toContain(move);
  expect((await infra.failedApply(moved, { refresh_only: true })).error).toContain(move);
  expect((await infra.failedApply(removed)).error).toContain('would forget terraform_data.db');
});

test('an import with no id is refused, and its resource is not created', async () => {
  const inputs = { ...holding('a'), 'repo/ids.yml': 'terraform_data.it:\n' };
  expect((await resource(s3()).failedApply(inputs, { import_files: ['repo/ids.yml'] })).error).toContain(
    '"terraform_data.it" in "repo/ids.yml" must be given one id',
  );
});

test("an older pipeline's put and implicit get work, and its values arrive as typed", async () => {
  const infra = resource(s3());
  const inputs = repo(
    `variable "account" { type = string }\nvariable "mode" { type = number }\nvariable "size" { default = 3 }
     output "all" { value = [var.account, var.mode, var.size] }`,
    { 'repo/v.yml': 'account: 012345678901\nmode: 0644\nsize:\n' },
  );
  const params = { action: 'create', terraform_source: 'repo', env_name: 'prod', var_files: ['repo/v.yml'] };
  const put = await infra.put(params, inputs);
  expect(put.log).toContain('"create", which is taken as "apply"');
  expect(put.log).toMatch(/"repo\/v.yml" has unquoted values .*: account\./);
  expect(put.log).toMatch(/"repo\/v.yml" gives no value .*: size\./);
  const got = await infra.get(put.version, params);
  expect(got.log).toContain('params.terraform_source has no effect on a get');
  expect(got.json('metadata')).toEqual({ all: ['012345678901', 420, 3] });
});

const keys = (count) => Array.from({ length: count }, (_, index) => `key_${index}: value_${index}\n`).join('');

test.each([
  ['too many keys', () => keys(200_000), 'limit of 750,000 YAML tokens'],
  ['an anchor used too often', () => `a: &a ${'x'.repeat(1e5)}\nb: [${'*a,'.repeat(6000)}]`, 'limit of 16 MiB'],
  ['too many levels', () => `a: ${'['.repeat(9000)}${']'.repeat(9000)}`, 'limit of 500 levels'],
])('a variables file with %s is refused in little memory', async (_, text, limit) => {
  const { env, usage } = measuring();
  const inputs = { ...holding('a'), 'v/big.yml': text() };
  const { error } = await resource(s3()).failedApply(inputs, { var_files: ['v/big.yml'] }, { env });
  expect(error).toMatch(new RegExp(`v/big.yml .*${limit}`));
  expect(usage().mib).toBeLessThan(300);
});
