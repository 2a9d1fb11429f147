import { describe, expect, test } from '@jest/globals';
import { s3, WORKSPACE_STORE } from '../support/backends.ts';
import { behindProxy, gated } from '../support/disturbances.ts';
import { until } from '../support/machine.ts';
import { holding, repo, resource, running, succeeds, trace } from '../support/resource.ts';

describe('races', () => {
  test.each([['s3 without state locking', () => s3({ use_lockfile: false })], WORKSPACE_STORE])(
    'eight applies of one plan on %s run it once',
    async (_, store) => {
      const [infra, seen] = [resource(store()), trace()];
      const plan = await infra.plan(repo(running('it', seen.echo('ran'))));
      const puts = await Promise.all(Array.from({ length: 8 }, () => infra.applyPlan(plan)));
      expect(seen.lines()).toEqual(['ran']);
      expect(new Set(puts.map(({ version }) => version.run_id)).size).toBe(1);
    },
  );

  test.each([['s3', s3], WORKSPACE_STORE])(
    'simultaneous plans of a new environment on %s all survive',
    async (_, store) => {
      const infra = resource(store());
      const puts = await Promise.all(
        ['a', 'b', 'c', 'd'].map((value) => infra.apply(holding(value), { plan_only: true })),
      );
      expect(await infra.check()).toEqual(expect.arrayContaining(puts.map(({ version }) => version)));
      const got = await infra.get(puts[1].version);
      expect((await infra.applyPlan({ inputs: { infra: { dir: got.dir } } })).metadata.value).toBe('b');
    },
  );

  test('a second put waits its turn, up to lock_timeout', async () => {
    const [infra, slow] = [resource(s3({ use_lockfile: false })), gated()];
    const first = infra.startPut({ terraform_source: 'repo' }, slow.inputs);
    await slow.reached();
    expect((await infra.failedApply(slow.inputs, { lock_timeout: '1s' })).error).toContain(
      `web/deploy #${first.build} (https://ci.example.com/builds/${first.build}) after 1s`,
    );
    const second = infra.startPut({ terraform_source: 'repo' }, slow.inputs);
    await until(() => second.log().includes(`Waiting up to 5m for web/deploy #${first.build}`));
    slow.open();
    const { version } = await succeeds(second);
    expect(slow.runs()).toBe(1);
    expect(version).toEqual((await succeeds(first)).version);
  });

  test.each([
    ['ignores', ['if-match', 'if-none-match']],
    ['ignores', ['if-match']],
    ['refuses', ['if-match', 'if-none-match']],
  ])('on a server that %s %j, a change is refused until the jobs are serialised', async (kind, conditions) => {
    const [infra, proxy] = await behindProxy({ use_lockfile: null });
    // The conditions are signed, so a server that ignores them is played by signing again without them.
    proxy.rule = async (request) => {
      const { method, headers, path, body } = request;
      if (method !== 'PUT' || !conditions.some((name) => headers[name])) return undefined;
      if (kind === 'refuses') return 501;
      const { ETag } = await infra.backend.objects.put(/^\/states\/([^?]*)/.exec(path)[1], await body());
      return { status: 200, body: '', headers: { etag: ETag } };
    };
    const plan = await infra.plan(holding('a'));
    expect((await infra.refusePlan(plan)).error).toMatch(
      /two puts could apply at once.*serial_groups.*serialised: true/s,
    );
    expect((await infra.with({ serialised: true }).applyPlan(plan)).log).not.toContain('Warning');
    expect(await infra.check()).toHaveLength(2);
  });
});
