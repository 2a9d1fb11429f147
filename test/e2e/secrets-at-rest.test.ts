import { afterAll, expect, test } from '@jest/globals';
import { consul, pg, s3 } from '../support/backends.ts';
import { azurerm, gcs, stopEmulators } from '../support/emulators.ts';
import { repo, resource } from '../support/resource.ts';
import { storedBytes } from '../support/stored.ts';

afterAll(stopEmulators);

/** Nothing in the state comes from `cloud_key`, as if only a provider used it. */
const MAIN = `variable "cloud_key" {\n sensitive = true\n default = "the-default"\n}
  variable "db_password" { default = "the-default" }
  resource "terraform_data" "db" { input = jsonencode({ url = "postgres://app:\${var.db_password}@db" }) }`;
const vars = { cloud_key: 'hush-cloud', db_password: 'kept-"db"' };

test.concurrent.each([
  ['terraform', 's3', s3],
  ['opentofu', 'pg', pg],
  ['opentofu', 'gcs', gcs],
  ['terraform', 'azurerm', azurerm],
  ['terraform', 'consul', consul],
])('on %s and %s, a secret that the state lacks is stored only while a plan is pending', async (engine, _, store) => {
  const infra = resource(await store(), { engine });
  const stale = await infra.plan(repo(MAIN), { vars: { ...vars, cloud_key: 'hush-stale' } });
  const plan = await infra.plan(repo(MAIN), { vars });
  const planJson = async ({ version }) => (await infra.get(version, { output_planfile: true })).json('plan.json');
  expect((await planJson(plan)).variables.cloud_key.value).toBe('hush-cloud');
  expect((await infra.applyPlan(plan)).log).toMatch(/Not saved, .*: cloud_key\./);
  const preview = await infra.put({ action: 'preview', vars: { cloud_key: 'hush-preview' } });
  expect(preview.log).toContain(`Using the inputs saved by run ${plan.id}`);
  expect(preview.metadata.changes).toBe('no changes');
  expect(await storedBytes(infra.backend)).not.toContain('hush');
  expect(await planJson(stale)).toMatchObject({
    variables: { cloud_key: { value: '<sensitive>' } },
    resource_changes: [{ address: 'terraform_data.db' }],
  });

  const refusal = /lack the secret variables cloud_key,.*in source or params.*encryption_key/;
  expect((await infra.failedPut({ action: 'destroy' })).error).toMatch(refusal);
  expect((await infra.failedApply(repo(MAIN), { action: 'destroy' })).error).toMatch(refusal);
  expect((await infra.with({ vars: { cloud_key: 'hush-new' } }).put({ action: 'destroy' })).version.destroyed).toBe(
    'true',
  );
});

test.concurrent('nor does it stay in variables files, in tasks, or after a discard or a failure', async () => {
  const infra = resource(s3());
  const inputs = repo(
    `${MAIN}\nvariable "size" {}\nvariable "login" { type = object({ user = string }) }
     resource "terraform_data" "bad" {\n provisioner "local-exec" { command = "false" }\n}`,
    {
      'repo/a.auto.tfvars': 'cloud_key = "hush-file"\nsize = "stays-in-the-file"',
      'repo/staging.tfvars.json': '{"cloud_key": "hush-staging"}',
      'repo/.gitattributes': 'other/** filter=git-crypt diff=git-crypt',
      'repo/other/values.yml': 'word: hush-crypt',
    },
  );
  const params = {
    vars: { login: { user: 'ann', password: 'hush-dropped' } },
    provision: [{ name: 'task', env: { API_TOKEN: 'hush-task' }, steps: [{ local: 'true' }] }],
  };
  await infra.applyPlan(await infra.plan(inputs, params), { action: 'discard' });
  expect(await storedBytes(infra.backend)).not.toContain('hush');
  await infra.refusePlan(await infra.plan(inputs, params));
  expect(await storedBytes(infra.backend)).not.toContain('hush');
  expect((await infra.failedApply(inputs, params)).log).toMatch(/Not saved, .*: cloud_key, login\./);
  const stored = await storedBytes(infra.backend);
  expect(stored).not.toContain('hush');
  expect(stored).toContain('size = "stays-in-the-file"');
  await infra.put({ action: 'destroy', vars: { ...params.vars, cloud_key: 'hush-given' } });
});

const OUTPUTS = `variable "word" { sensitive = true }\noutput "plain" { value = "a" }
  output "word" {\n value = var.word\n sensitive = true\n}\noutput "careless" { value = "is \${nonsensitive(var.word)}" }`;

test.concurrent.each([
  ['s3', s3],
  ['gcs', gcs],
  ['azurerm', azurerm],
  ['pg', pg],
  ['consul', consul],
])(
  'on %s, a destroy takes the sensitive outputs out of the reports, and their versions still open',
  async (_, store) => {
    const infra = resource(await store(), { vars: { word: 'hush-output' } });
    const applied = await infra.apply(repo(OUTPUTS));
    const plan = await infra.plan(repo(OUTPUTS));
    await infra.put({ action: 'destroy' });
    expect(await storedBytes(infra.backend)).not.toContain('hush');
    for (const { version } of [applied, plan]) {
      const got = await infra.get(version);
      expect(got.log).toContain('its sensitive outputs are gone: careless, word.');
      expect(got.json('metadata')).toEqual({ plain: 'a' });
    }
    const name = `${plan.id}/report`;
    await infra.backend.setObject('prod', name, `${await infra.backend.object('prod', name)} `);
    expect((await infra.failedGet(plan.version)).error).toContain('does not match its checksum');
  },
);

test.concurrent('the first apply under a key leaves nothing in clear, and saves every variable', async () => {
  const clear = resource(s3());
  const plan = await clear.plan(repo(MAIN), { vars });
  const keyed = clear.with({ encryption_key: 'key' });
  await keyed.applyPlan(plan);
  const names = await clear.backend.stored();
  expect(names).toContain(`${plan.id}/plan`);
  for (const name of names) expect(String(await clear.backend.object('prod', name)).slice(0, 8)).toBe('CTFENC01');
  expect((await keyed.put({ action: 'destroy' })).version.destroyed).toBe('true');
});
