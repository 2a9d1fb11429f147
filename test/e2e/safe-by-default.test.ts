// What is refused with no option set, and the ordinary work that is not.
import { writeFileSync } from 'node:fs';
import { afterAll, describe, expect, test } from '@jest/globals';
import { addressesIn, byHand, pg, s3, WORKSPACE_STORE } from '../support/backends.ts';
import { azurerm, gcs, stopEmulators } from '../support/emulators.ts';
import { until } from '../support/machine.ts';
import { ENGINES, holding, repo, resource, running, succeeds, trace } from '../support/resource.ts';

afterAll(stopEmulators);

const EVERY_STORE = [
  ['terraform', 's3', s3],
  ['opentofu', 'pg', pg],
  ['opentofu', 'gcs', gcs],
  ['terraform', 'azurerm', azurerm],
  ['terraform', ...WORKSPACE_STORE],
];
const declaring = (...names) =>
  repo(`${names.map((name) => `resource "terraform_data" "${name}" {}\n`).join('')}output "kept" { value = 1 }`);
const stateOf = async (infra) => addressesIn(await infra.backend.state('prod')).map((address) => address.split('.')[1]);

describe('a loss that another pending plan lacks', () => {
  test.each(EVERY_STORE)(
    'is refused on %s and %s, also in a second attempt, and the next build applies it',
    async (engine, _name, store) => {
      const infra = resource(await store(), { engine });
      await infra.apply(declaring('db'));
      const reviewed = await infra.plan(declaring('db', 'web'));
      const newer = await infra.plan(declaring('web'));
      const build = { env: { BUILD_ID: '900', BUILD_NAME: '900' } };
      for (const _ of ['first attempt', 'second attempt']) {
        const { error } = await infra.refusePlan(newer, {}, {}, build);
        expect(error).toMatch(
          new RegExp(`${reviewed.id} \\(older.*delete terraform_data.db.*start this job again`, 's'),
        );
      }
      expect(await stateOf(infra)).toEqual(['db']);
      await infra.applyPlan(newer);
      expect(await stateOf(infra)).toEqual(['web']);
    },
  );

  test('is refused if it was reverted since, and not if every plan with changes shares it', async () => {
    const infra = resource(s3());
    await infra.apply(declaring('db'));
    const deletion = await infra.plan(declaring());
    const reverted = await infra.plan(declaring('db'));
    expect((await infra.refusePlan(deletion)).error).toContain(`${reverted.id} (newer`);
    await infra.applyPlan(await infra.plan(declaring('web')));
    expect(await stateOf(infra)).toEqual(['web']);
  });
});

describe('a state that is not the one that the last put left', () => {
  test.each(EVERY_STORE)('refuses every change on %s and %s until it is back', async (engine, _, store) => {
    const infra = resource(await store(), { engine });
    await infra.apply(declaring('db'));
    const right = await infra.backend.state('prod');
    const plan = await infra.plan(declaring('db', 'web'));
    const versions = await infra.check();

    await infra.backend.setState('prod', { ...right, lineage: 'of-another-stack', serial: 70 });
    const wanted = `The last put left serial ${right.serial} of lineage "${right.lineage}"`;
    expect((await infra.failedApply(declaring())).error).toContain(wanted);
    expect((await infra.failedPut({ action: 'destroy' })).error).toContain('is a foreign one');
    await infra.backend.setState('prod', { ...right, serial: right.serial - 1 });
    expect((await infra.refusePlan(plan)).error).toContain('is an older one');
    expect(await infra.check()).toEqual(versions);

    await infra.backend.setState('prod', right);
    await infra.applyPlan(plan);
    expect(await stateOf(infra)).toEqual(['db', 'web']);
  });

  test('heads the review if it is missing, and same_state: false accepts it once and for all', async () => {
    const infra = resource(s3());
    await infra.apply(declaring('db'));
    const { serial, lineage } = await infra.backend.state('prod');
    await infra.backend.objects.remove(infra.backend.stateKey('prod'));
    const plan = await infra.plan(declaring('db'));
    expect(plan.put.log).toMatch(/^Warning: The state of "prod" is missing/);
    expect(plan.json('summary.json')).toMatchObject({ guard: { verdict: 'refuse' } });
    expect(plan.json('summary.json').state_problem).toEqual({ kind: 'missing', expected: { serial, lineage } });
    for (const file of ['plan.md', 'plan.html']) expect(plan.file(file)).toContain('is missing, so a plan would');
    expect((await infra.refusePlan(plan)).error).toContain('same_state: false');

    await infra.applyPlan(plan, { guard: { same_state: false } });
    expect((await infra.apply(declaring('db'))).log).not.toContain('Warning');
  });

  test('is not what a person leaves with the engine, nor what a destroy leaves', async () => {
    const infra = resource(s3());
    await infra.apply(declaring('db', 'web'));
    await (await byHand(infra))('prod', 'state', 'rm', 'terraform_data.web');
    await infra.apply(declaring('db'));
    await infra.put({ action: 'destroy' });
    expect((await infra.apply(declaring('db'))).log).not.toContain('Warning');
  });
});

test('a put is refused for another workspace, and stored files for another region', async () => {
  const infra = resource(s3());
  const env = { AWS_REGION: 'us-east-1', AWS_PROFILE_NOTE: 'planner' };
  const plan = await infra.plan(holding('a'), { env });
  const moved = await infra.refusePlan(plan, { env: { AWS_REGION: 'eu-west-1' } });
  expect(moved.error).toContain('AWS_REGION was "us-east-1", and is "eu-west-1" now');
  await infra.applyPlan(plan, { env: { AWS_REGION: 'us-east-1', TF_WORKSPACE: 'prod' } });

  expect((await infra.failedPut({ action: 'destroy' })).error).toContain(
    'AWS_REGION was "us-east-1", and is not set now',
  );
  const { error } = await infra.failedPut({ action: 'destroy', env: { ...env, TF_WORKSPACE: 'staging' } });
  expect(error).toMatch(/TF_WORKSPACE is "staging", and this put is for the environment "prod"/);
  expect(await stateOf(infra)).toEqual(['it']);
});

test('Terraform refuses a .tofu file that has no twin, also in a local module', async () => {
  const infra = resource(s3());
  const root = { 'repo/versions.tf': '', 'repo/main.tofu': '' };
  expect((await infra.failedApply(root)).error).toMatch(/would not read "repo\/main.tofu".*"engine: opentofu"/);
  const child = { ...root, 'repo/main.tf': 'module "m" { source = "./m" }', 'repo/m/a.tf': '', 'repo/m/b.tofu': '' };
  expect((await infra.failedApply(child)).error).toContain('would not read "repo/m/b.tofu",');
});

test('a plan_store refuses a second backend', async () => {
  const seen = trace();
  const plan_store = s3().source;
  const first = resource(s3(), { plan_store });
  const second = resource(s3(), { plan_store });
  await first.apply(repo(running('it', seen.echo('destroyed'), '', 'destroy')));
  expect((await second.failedPut({ action: 'destroy' })).error).toContain('is that of another backend');
  expect((await second.failedCheck()).error).toContain('is that of another backend');
  expect(seen.lines()).toEqual([]);
});

test.each(ENGINES)('on s3 with no setting for locks, %s holds one during the apply', async (engine) => {
  const infra = resource(s3({ use_lockfile: null }), { engine });
  const seen = trace();
  const go = trace();
  const plan = await infra.plan(repo(running('it', `${seen.echo('in')}; until [ -e ${go.path} ]; do sleep 0.1; done`)));
  const applying = infra.startPut({ plan: 'infra' }, plan.inputs);
  await until(() => seen.lines().length > 0);
  const locks = await infra.backend.objects.list(`${infra.backend.stateKey('prod')}.tflock`);
  writeFileSync(go.path, '');
  expect((await succeeds(applying)).log).not.toContain('Warning');
  expect(locks).toHaveLength(1);
});
