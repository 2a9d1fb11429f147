import { randomBytes } from 'node:crypto';
import { cpSync, renameSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, test } from '@jest/globals';
import { addressesIn, local, pg, s3 } from '../support/backends.ts';
import { freshDir, listen, read, tool, writeFiles } from '../support/machine.ts';
import { ENGINES, holding, repo, resource, running, trace } from '../support/resource.ts';
import { startConsul } from '../support/servers.ts';
import { storedBytes } from '../support/stored.ts';

const BUILT = repo(
  `variable "build_id" {}\nvariable "size" { default = "default" }\nvariable "zones" { type = list(string) }\nvariable "spare" { default = { a = 1 } }
   resource "null_resource" "it" { triggers = { build = var.build_id } }
   output "made" { value = "\${null_resource.it.triggers.build} \${var.size} \${var.zones[0]}" }`,
  { 'repo/a.auto.tfvars': 'size = "automatic"' },
);

test.each([
  ['Terraform 1.7.5', s3, { engine_path: tool('terraform', 'oldest') }, '1.7.5'],
  ['Terraform 1.7.5 on pg', pg, { engine_path: tool('terraform', 'oldest') }, '1.7.5'],
  ['the newest Terraform', local, {}, '1.15.5'],
  ['OpenTofu', s3, { engine: 'opentofu' }, '1.11.5'],
  ['OpenTofu on pg', pg, { engine: 'opentofu' }, '1.11.5'],
])('%s plans in one build, applies in another, and destroys by name', async (_, store, settings, version) => {
  const infra = resource(store === s3 && version === '1.7.5' ? s3({ use_lockfile: null }) : store(), settings);
  const plan = await infra.plan(BUILT, { vars: { size: 'given' }, env: { TF_VAR_zones: '["a"]' } });
  const applied = await infra.applyPlan(plan);
  expect(applied.metadata).toMatchObject({ made: `${plan.put.build} given a`, terraform_version: version });
  const unlocked = store === s3 && version === '1.7.5';
  expect(applied.log.match(/Warning.*/g)).toEqual(unlocked ? [expect.stringContaining('does no state locking')] : null);
  expect((await infra.put({ action: 'destroy' })).metadata.changes).toContain('1 deleted');
});

test('a plan made by another engine or version is refused with both named, and stays pending', async () => {
  const infra = resource(s3());
  const plan = await infra.plan(holding('a'));
  expect((await infra.with({ engine: 'opentofu' }).refusePlan(plan)).error).toContain(
    'made by Terraform 1.15.5, and this put runs OpenTofu 1.11.5',
  );
  const oldest = { 'tools/terraform': { link: tool('terraform', 'oldest') } };
  expect((await infra.refusePlan(plan, { engine_path: 'tools/terraform' }, oldest)).error).toContain(
    'made by Terraform 1.15.5, and this put runs Terraform 1.7.5',
  );
  await infra.applyPlan(plan);
});

test("the apply uses the provider versions of the plan's lock file, also to remove a provider's last resource", async () => {
  const [infra, dir] = [resource(s3()), freshDir()];
  const provider = join(dir, 'mirror/registry.terraform.io/hashicorp/null');
  cpSync(join(process.env.TEST_ROOT, 'mirror/registry.terraform.io/hashicorp/null'), provider, { recursive: true });
  writeFiles(dir, { rc: read(process.env.TEST_ROOT, 'terraformrc').replace(process.env.TEST_ROOT, dir) });
  const env = { TF_CLI_CONFIG_FILE: join(dir, 'rc') };
  const plan = await infra.plan(repo('resource "null_resource" "it" {}'), { env });
  cpSync(join(provider, '3.2.4'), join(dir, 'newer'), { recursive: true });
  renameSync(join(dir, 'newer'), join(provider, '3.9.9'));
  expect((await infra.applyPlan(plan, { env })).log).toContain('hashicorp/null v3.2.4');

  const removal = await infra.plan(holding('a'), { env });
  expect(removal.put.log).toContain('hashicorp/null v3.9.9');
  await infra.applyPlan(removal, { env });
  expect((await infra.put({ action: 'destroy' })).log).toContain(
    'These were set in env when the inputs were stored, and are not set now: TF_CLI_CONFIG_FILE',
  );
});

describe.each(ENGINES)('on %s', (engine) => {
  test('ephemeral variables are never stored, and come from the applying put', async () => {
    const [infra, seen] = [resource(s3(), { engine }), trace()];
    const inputs = repo(
      `variable "token" {\n ephemeral = true\n default = "default"\n}\n${running('it', seen.echo('${var.token}'))}`,
    );
    const plan = await infra.plan(inputs, { vars: { token: 'plan-time-token' } });
    expect(await storedBytes(infra.backend)).not.toContain('plan-time-token');
    expect((await infra.refusePlan(plan)).error).toContain('ephemeral variables token');
    await infra.applyPlan(plan, { var_files: ['v/token.yml'] }, { 'v/token.yml': 'token: apply-time-token' });
    expect(seen.lines()).toEqual(['apply-time-token']);
  });

  test('targets, replace and refresh_only reach the engine', async () => {
    const infra = resource(s3(), { engine });
    const inputs = repo('resource "terraform_data" "a" { for_each = toset(["x y", "z"]) }');
    await infra.apply(inputs, { targets: ['terraform_data.a["x y"]'] });
    expect(addressesIn(await infra.backend.state('prod'))).toEqual(['terraform_data.a["x y"]']);
    expect((await infra.apply(inputs, { refresh_only: true })).log).toContain('is up to date');
    expect((await infra.apply(inputs, { replace: ['terraform_data.a["x y"]'] })).metadata.changes).toBe(
      '1 replaced, 1 created',
    );
  });
});

test('OpenTofu gets the variables that module sources use', async () => {
  const infra = resource(s3(), { engine: 'opentofu' });
  const inputs = repo('variable "kind" {}\nmodule "m" { source = "./${var.kind}" }', {
    'repo/web/main.tofu': 'resource "terraform_data" "it" {}',
  });
  await infra.applyPlan(await infra.plan(inputs, { vars: { kind: 'web' } }));
  expect((await infra.put({ action: 'destroy' })).metadata.changes).toBe('1 deleted');
});

test('Consul holds a plan larger than one of its values, and keeps no pieces of it', async () => {
  const consul = await startConsul();
  try {
    const infra = resource(
      { source: { backend_type: 'consul', backend_config: { address: consul.address, path: 'web' } } },
      { keep: 1 },
    );
    const stored = async () => (await (await fetch(`http://${consul.address}/v1/kv/?recurse`)).text()).length;
    const plan = await infra.plan({ ...holding('a'), 'repo/blob': randomBytes(1.5e6) });
    expect(await stored()).toBeGreaterThan(1.5e6);
    expect((await infra.applyPlan(plan)).metadata.value).toBe('a');
    await infra.put({ action: 'destroy' });
    expect(await stored()).toBeLessThan(1e5);
  } finally {
    await consul.stop();
  }
});

test('the http backend works with a plan_store, and its password can rotate', async () => {
  const backend = { state: undefined, password: 'first-password' };
  const server = createServer(async (request, response) => {
    const body = await text(request);
    if (request.headers.authorization !== `Basic ${btoa(`ci:${backend.password}`)}`) {
      return response.writeHead(401).end();
    }
    if (request.method === 'POST') backend.state = body;
    response.writeHead(backend.state ? 200 : 404).end(request.method === 'GET' ? backend.state : '');
  });
  const [address, store] = [`http://127.0.0.1:${await listen(server)}/state`, s3()];
  const infra = () =>
    resource({
      source: {
        backend_type: 'http',
        backend_config: { address, username: 'ci', password: backend.password },
        plan_store: store.source,
      },
    });
  try {
    const plan = await infra().plan(holding('a'));
    expect(await storedBytes(store)).not.toContain('first-password');
    backend.password = 'second-password';
    const applied = await infra().applyPlan(plan);
    expect(JSON.parse(backend.state).outputs.value.value).toBe('a');
    expect(await infra().check()).toEqual([plan.version, applied.version]);
    expect((await infra().failedApply(holding('b'), { env_name: 'other' })).error).toContain(
      'this one belongs to "prod"',
    );
    expect((await infra().failedApply(holding('b'), { env_name: 'other', action: 'destroy' })).error).toContain(
      'this one belongs to "prod"',
    );
  } finally {
    server.close();
  }
});

test("a pg plan is stored without the database's password", async () => {
  const infra = resource(pg());
  await infra.apply(holding('a'), { plan_only: true });
  const bytes = await storedBytes(infra.backend);
  expect(bytes).toContain('resource "terraform_data"');
  expect(bytes).not.toContain('pg-secret');
});
