// Every put confirms that the engine uses the state that we read.
import { describe, expect, test } from '@jest/globals';
import { addressesIn, byHand, pg, s3 } from '../support/backends.ts';
import { tool, unique } from '../support/machine.ts';
import { holding, repo, resource, running, trace, watchedEngine } from '../support/resource.ts';

/** An `engine_path` that points `init` somewhere else, which no rule of ours could know. */
const misleading = (setting) => ({
  engine_path: watchedEngine(`if [ "$1" = init ]; then set -- "$@" -backend-config=${setting}; fi`).path,
});
const BOTH = /The engine uses another state of .*\n +The engine finds: +(.*)\n +This resource finds: (.*)/;
const sights = ({ error }) => BOTH.exec(error)?.slice(1) ?? error;
const SOME = expect.stringMatching(/^serial \d+ of lineage /);

describe('where the engine has a healthy environment, and we see none', () => {
  const setUp = async () => {
    const real = s3();
    await resource(real).apply(holding('healthy'));
    return { real, infra: resource(s3(), misleading(`key=${real.source.backend_config.key}`)) };
  };

  test('no apply, plan or preview runs, so delete_on_failure destroys nothing', async () => {
    const { real, infra } = await setUp();
    const broken = repo(running('broken', 'false'));
    for (const params of [{ delete_on_failure: true }, { plan_only: true }, { action: 'preview' }]) {
      expect(sights(await infra.failedApply(broken, params))).toEqual([SOME, 'no such workspace']);
    }
    expect(addressesIn(await real.state('prod'))).toEqual(['terraform_data.it']);
    expect(await infra.check()).toEqual([]);
  });

  test('no step concludes that it is empty', async () => {
    const { infra } = await setUp();
    const seen = trace();
    const provision = [{ name: 'note', steps: [{ local: seen.echo('ran') }] }];
    for (const params of [
      { action: 'destroy' },
      { action: 'provision', provision },
      { action: 'unlock', lock_id: 'some' },
    ]) {
      expect(sights(await infra.failedPut(params))).toEqual([SOME, 'no such workspace']);
    }
    expect(sights(await infra.failedApply(holding('a'), { action: 'destroy' }))).toEqual([SOME, 'no such workspace']);
    const { error } = await infra.failedPut({ action: 'retire', match: 'p*' });
    expect(error).toMatch(/The engine finds: +prod\n +This resource finds: none/);
    expect(seen.lines()).toEqual([]);
  });
});

test('where we see an environment and the engine none, nothing is created a second time', async () => {
  const infra = resource(s3());
  await infra.apply(holding('a'));
  const [engine, ours] = sights(await infra.with(misleading(`key=${unique()}`)).failedApply(holding('a')));
  expect(engine).toMatch(/^(no such workspace|an empty state)/);
  expect(ours).toEqual(SOME);
});

test.each(['prod', 'default'])('where neither has a state of %s yet, the first apply is refused', async (env_name) => {
  const seen = trace();
  const engine_path = watchedEngine(
    'if [ "$1" = init ]; then set -- "$@" -backend-config=table_name=mine; fi',
    tool('tofu'),
  ).path;
  const infra = resource(pg(), { engine: 'opentofu', env_name, engine_path });
  const [engine, ours] = sights(await infra.failedApply(repo(running('it', seen.echo('created')))));
  expect(engine).toMatch(/^an empty state/);
  expect(ours).toMatch(/^no /);
  expect(seen.lines()).toEqual([]);
});

test('an apply that writes to an exact copy of our state is not green', async () => {
  const infra = resource(s3());
  await infra.apply(holding('a'));
  const copy = s3();
  await copy.setState('prod', await infra.backend.state('prod'));
  const misled = infra.with(misleading(`key=${copy.source.backend_config.key}`));
  expect(sights(await misled.failedApply(holding('b')))).toEqual([SOME, SOME]);
});

test('a state that a person changes while the plan starts is no disagreement', async () => {
  const infra = resource(s3());
  await infra.apply(holding('a'));
  const person = await byHand(infra);
  const change = `cd ${person.cwd} && ${tool('terraform')} state rm terraform_data.it`;
  const engine_path = watchedEngine(`if [ "$1" = plan ]; then (${change}); fi`).path;
  const plan = await infra.plan(holding('b'), { engine_path });
  expect((await infra.applyPlan(plan)).metadata.value).toBe('b');
});
