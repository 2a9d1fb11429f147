import { describe, expect, test } from '@jest/globals';
import { local, s3 } from '../support/backends.ts';
import { committed } from '../support/fixtures.ts';
import { tool } from '../support/machine.ts';
import { ENGINES, holding, repo, resource, running } from '../support/resource.ts';

const OLDEST = { terraform: tool('terraform', 'terraform-1.5.7'), opentofu: tool('tofu', 'opentofu-1.9.1') };
const results = async (infra, { version }) =>
  (await infra.get(version)).json('summary.json').environments.map(({ name, result }) => `${name} ${result}`);

describe.each(ENGINES)('on %s', (engine) => {
  test.concurrent('vars_from keeps a secret, and a destroy outlives the stack that it came from', async () => {
    const network = resource(s3(), { engine });
    const app = resource(s3(), { engine });
    const made = await network.apply(repo('output "key" {\n value = "s3cr3t-of-network"\n sensitive = true\n}'));
    const files = repo('variable "given" {}\nresource "terraform_data" "it" { input = var.given }');
    const params = { vars: { given: 'beaten' }, vars_from: { given: 'network/key' } };
    const fetched = async ({ version }) => ({ ...files, network: { dir: (await network.get(version)).dir } });
    expect((await app.apply(await fetched(made), params)).log).not.toContain('s3cr3t');
    expect(JSON.stringify(await app.backend.state('prod'))).toContain('s3cr3t-of-network');

    const gone = await fetched(await network.put({ action: 'destroy' }));
    expect((await app.failedApply(gone, params)).error).toContain('which was destroyed');
    expect((await app.apply(gone, { ...params, action: 'destroy' })).log).toMatch(/saved by run \S+: given\./);
  });

  test.concurrent('retire takes readers first, and what stays holds back what it reads', async () => {
    const backend = s3();
    const infra = resource(backend, { engine, env_name: null });
    const remote = `data "terraform_remote_state" "db" {
      backend   = "s3"
      workspace = "pr-1-db"
      config    = ${JSON.stringify(backend.source.backend_config)}
    }\nresource "terraform_data" "it" { input = data.terraform_remote_state.db.outputs.value }`;
    const taking = repo('variable "db" {}\nresource "terraform_data" "it" { input = var.db }');
    for (const env_name of ['pr-1-web', 'pr-1-api']) await infra.apply(holding('first'), { env_name });
    const db = await infra.get((await infra.apply(holding('db'), { env_name: 'pr-1-db' })).version);
    await infra.apply(repo(remote), { env_name: 'pr-1-web' });
    await infra.apply({ ...taking, db: { dir: db.dir } }, { env_name: 'pr-1-api', vars_from: { db: 'db/value' } });

    const retire = { action: 'retire', match: 'pr-*' };
    const sparing = await infra.put({ ...retire, except_file: 'open/names', dry_run: true }, { 'open/names': '*-api' });
    expect(sparing.log).toMatch(/pr-1-db +remaining +held back by pr-1-api, which reads it/);
    expect(await results(infra, await infra.put(retire))).toEqual([
      'pr-1-api retired',
      'pr-1-web retired',
      'pr-1-db retired',
    ]);
  });

  test.concurrent('retire clears an idle plan, and a destroy of a name that never was stores nothing', async () => {
    const infra = resource(s3(), { engine, env_name: null });
    const plan = await infra.plan(holding('a'), { env_name: 'pr-42-web' });
    const before = await infra.backend.objects.list(infra.backend.root);
    const destroy = { action: 'destroy', env_name: 'pr-42' };
    for (const put of [await infra.put(destroy), await infra.apply(holding('a'), destroy)]) {
      expect(put.log).toMatch(/names like "pr-42".*"pr-42-web".*There was no environment "pr-42"/s);
      expect((await infra.get(put.version)).json('summary.json').kind).toBe('destroyed');
      expect(await infra.check(put.version)).toEqual([]);
    }
    expect((await infra.failedPut({ ...destroy, plan_only: true })).log).toContain('names like "pr-42"');
    expect(await infra.backend.objects.list(infra.backend.root)).toEqual(before);

    const retire = { action: 'retire', match: 'pr-*' };
    expect((await infra.put({ ...retire, idle_for: '1h' })).log).toContain('in use: last plan');
    expect((await infra.put(retire)).log).toMatch(/pr-42-web +retired +only ever planned/);
    expect(await infra.backend.workspaces()).toEqual([]);
    expect((await infra.refusePlan(plan)).error).toContain('is stale');
  });

  test.concurrent("retire's table gives the cause and the remedy", async () => {
    const infra = resource(local(), { engine, encryption_key: 'keeps-the-token-saved' });
    const login = running('it', 'test "$TF_VAR_api_token" = new-token-value', '', 'destroy');
    const files = repo(`terraform { required_version = ">= 1.10" }\nvariable "api_token" {}\n${login}`);
    await infra.apply(files, { env: { TF_VAR_api_token: 'old-token-value' } });
    const retire = { action: 'retire', match: 'prod' };
    const older = infra.with({ engine_path: OLDEST[engine] });
    expect((await older.failedPut(retire)).log).toMatch(/prod +failed +Unsupported \w+ Core version.*engine_version/);
    expect((await infra.failedPut(retire)).log).toMatch(
      /prod +failed +local-exec.*saved "api_token".*rotated.*vars or env/,
    );
    await infra.put({ ...retire, env: { TF_VAR_api_token: 'new-token-value' } });
  });

  test.concurrent('targets and replace must match', async () => {
    const infra = resource(s3(), { engine });
    const files = repo(
      `resource "terraform_data" "web" { count = 2 }\nresource "terraform_data" "none" { count = 0 }
       module "m" {\n source = "./m"\n count = 1\n}`,
      { 'repo/m/main.tf': 'resource "terraform_data" "in" {}' },
    );
    await infra.apply(files, { targets: ['terraform_data.web[ 0 ]', 'terraform_data.none', 'module.m'] });
    const { error } = await infra.failedApply(files, {
      targets: ['terraform_data.wbe', 'terraform_data.web[7]', 'module.m.terraform_data.in', 'terraform_data.web[0]'],
      replace: ['terraform_data.web', 'terraform_data.web[0]'],
    });
    expect(error.match(/(targets|replace): \S+/g)).toEqual([
      'targets: terraform_data.wbe',
      'targets: terraform_data.web[7]',
      'targets: module.m.terraform_data.in',
      'replace: terraform_data.web',
    ]);
    expect(error).toMatch(/wbe matches nothing.*nearest addresses are: terraform_data.web,/);
  });

  test.concurrent("import_files work beside the module's own blocks, and follow its moves", async () => {
    const infra = resource(s3(), { engine });
    const main = `resource "terraform_data" "db" { for_each = toset(["a", "b", "c"]) }
      import {\n for_each = toset(["a"])\n to = terraform_data.db[each.key]\n id = "own-a"\n}
      moved {\n from = terraform_data.db\n to = terraform_data.db["c"]\n}
      output "ids" { value = join(" ", values(terraform_data.db)[*].id) }`;
    const files = (ids) => repo(main, { 'repo/ids.json': JSON.stringify(ids) });
    const params = { import_files: ['repo/ids.json'] };
    const ids = { 'terraform_data.db["a"]': 'own-a', 'terraform_data.db["b"]': 'b', 'terraform_data.db': 'c' };
    expect((await infra.failedApply(files({ 'terraform_data.bd["b"]': 'b' }), params)).error).toMatch(
      /bd\["b"\] is neither in the configuration nor in the state.*terraform_data.db/,
    );
    expect((await infra.apply(files(ids), params)).metadata.ids).toBe('own-a b c');
    const { log } = await infra.apply(files({ ...ids, 'terraform_data.db["b"]': 'other' }), params);
    expect(log.match(/\S+ is not imported.*another id: "\w+"/g)).toEqual([expect.stringContaining('db["b"]')]);
    expect(log).toContain('is up to date');
  });

  test.concurrent('a refresh applies no configuration, and an older plan rolls nothing back', async () => {
    const infra = resource(s3(), { engine });
    const first = await infra.plan(holding('v1'));
    await infra.applyPlan(first);
    const second = await infra.apply(holding('v2'));
    const before = await infra.backend.journal('prod');
    const newer = await committed(holding('v3'));
    await infra.apply(newer, { refresh_only: true });
    const refreshed = await infra.applyPlan(await infra.plan(newer, { refresh_only: true }));
    const after = await infra.backend.journal('prod');
    expect([after.inputs, after.applied]).toEqual([before.inputs, before.applied]);
    expect(refreshed.metadata.commit).toBeUndefined();

    const { log } = await infra.applyPlan(first);
    expect(log).toMatch(
      new RegExp(`Nothing was rolled back.*\n +apply, by web/deploy #${second.build} .*\n.*To roll back`),
    );
  });
});

test('an import into a module instance that is not there is refused, although Terraform 1.5 passes over it', async () => {
  const files = repo('module "m" {\n source = "./m"\n for_each = toset(["eu"])\n}', {
    'repo/m/main.tf': 'resource "terraform_data" "db" {}',
    'repo/ids.yml': 'module.m["ue"].terraform_data.db: id',
  });
  const infra = resource(local(), { engine_path: OLDEST.terraform });
  const { error } = await infra.failedApply(files, { import_files: ['repo/ids.yml'] });
  expect(error).toContain('nearest addresses are: module.m["eu"].terraform_data.db');
});
