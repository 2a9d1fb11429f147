// The release that wrote format 1 kept the history of gcs, azurerm and pg in workspaces.
import { afterAll, describe, expect, test } from '@jest/globals';
import { addressesIn, pg } from '../support/backends.ts';
import { gated } from '../support/disturbances.ts';
import { azurerm, gcs, NATIVE, stopEmulators } from '../support/emulators.ts';
import { read, until } from '../support/machine.ts';
import { released } from '../support/released.ts';
import { holding, repo, resource, running, succeeds, trace } from '../support/resource.ts';

afterAll(stopEmulators);

const MARKER = 'concourse-tf-journal-prod';
const older = async () => ({ dist: await released(1) });

describe.each(NATIVE)('on %s', (_, create) => {
  test('it is read in place, moved by the first put, and then closed to the older release', async () => {
    const [infra, seen] = [resource(await create()), trace()];
    const { backend } = infra;
    const applied = await infra.apply(holding('a'), {}, await older());
    const inputs = repo(running('it', seen.echo('destroyed'), '', 'destroy'));
    const { version } = await infra.apply(inputs, { plan_only: true }, await older());

    backend.proxy.requests.length = 0;
    expect(await infra.check()).toEqual([applied.version, version]);
    const { dir } = await infra.get(version);
    const writes = backend.proxy.ours().filter(({ method, path = '' }) => method !== 'GET' && !path.endsWith('/token'));
    expect(writes).toEqual([]);

    const moved = await infra.applyPlan({ inputs: { infra: { dir } } });
    expect(moved.log).toContain('Moving the history of "prod"');
    expect(await backend.allWorkspaces()).toEqual([MARKER, 'prod']);
    expect(await infra.check()).toEqual([applied.version, version, moved.version]);
    expect(await infra.outputs(applied)).toEqual({ value: 'a' });

    for (const params of [{}, { plan_only: true }]) {
      expect((await infra.failedApply(holding('b'), params, await older())).error).toContain('Use a newer release');
    }
    expect(await backend.allWorkspaces()).toEqual([MARKER, 'prod']);
    await infra.put({ action: 'destroy' });
    expect(seen.lines()).toEqual(['destroyed']);
  });

  // The put discards a plan, so that it starts no engine. Each round puts the older release's workspaces back.
  test('a move that is killed at any request is finished by the next put', async () => {
    const infra = resource(await create());
    const { backend } = infra;
    const plan = await infra.plan(holding('a'), {}, await older());
    const names = (await backend.allWorkspaces()).filter((name) => name !== 'prod');
    const states = await Promise.all(names.map(backend.state));
    const objects = await backend.older.stored();
    const discard = () => infra.startPut({ action: 'discard', plan: 'infra' }, plan.inputs);

    for (let at = 1, ended = false; !ended; at++) {
      await backend.wipe();
      for (const [index, name] of names.entries()) await backend.setState(name, states[index]);
      const put = discard();
      let writes = 0;
      // A put that is killed at a read leaves what it left after the write before.
      backend.proxy.rule = ({ ours, method, path = '' }) => {
        if (!ours || ['GET', 'HEAD'].includes(method) || path.endsWith('/token') || ++writes < at) return undefined;
        put.child.kill('SIGKILL');
        return writes === at ? 'lost' : 'cut';
      };
      await put.done;
      await until(() => !backend.proxy.inFlight);
      backend.proxy.rule = undefined;
      ended = (await backend.journal('prod').catch(() => undefined))?.runs[0].status === 'discarded';
      await infra.get(plan.version, { output_planfile: true });
      if (!ended) await succeeds(discard());
      expect(await backend.allWorkspaces()).toEqual([MARKER, 'prod']);
      expect((await backend.journal('prod')).runs[0].status).toBe('discarded');
      expect(await backend.stored()).toEqual(expect.arrayContaining(objects.filter((name) => name.endsWith('report'))));
    }
  }, 400_000);
});

const LEASE = { 'x-ms-lease-action': 'acquire', 'x-ms-lease-duration': '-1' };

test.concurrent.each([
  ['gcs', gcs, ({ put }) => put(`infra/${MARKER}.tflock`, '{}')],
  ['azurerm', azurerm, ({ call }) => call(`infraenv:${MARKER}?comp=lease`, { method: 'PUT', headers: LEASE })],
])('on %s, the move outlasts a lock that a killed put left on the journal', async (_, create, lock) => {
  const infra = resource(await create());
  const plan = await infra.plan(holding('a'), {}, await older());
  await lock(infra.backend.blobs);
  expect((await infra.applyPlan(plan)).metadata.value).toBe('a');
});

test('saved inputs destroy, as the first put', async () => {
  const [infra, seen] = [resource(pg()), trace()];
  await infra.apply(repo(running('it', seen.echo('destroyed'), '', 'destroy')), {}, await older());
  await infra.put({ action: 'destroy' });
  expect(seen.lines()).toEqual(['destroyed']);
});

test('the move waits for a put of the older release', async () => {
  const [infra, slow] = [resource(pg()), gated()];
  const plan = await infra.plan(holding('a'), {}, await older());
  const first = infra.startPut({ terraform_source: 'repo' }, slow.inputs, await older());
  await slow.reached();
  const second = infra.startPut({ action: 'discard', plan: 'infra' }, plan.inputs);
  await until(() => second.log().includes('Waiting'));
  slow.open();
  const { version } = await succeeds(first);
  await second.done;
  expect(await infra.check()).toContainEqual(version);
  expect(addressesIn(await infra.backend.state('prod'))).toHaveLength(2);
});

test('a put warns of a history that the older release began beside ours', async () => {
  const infra = resource(pg());
  await infra.apply(holding('a'));
  await infra.apply(holding('b'), { plan_only: true }, await older());
  expect((await infra.apply(holding('c'))).log).toContain(
    `started a second history of "prod", in the workspace "${MARKER}"`,
  );
});

test('with skip_table_creation the workspace store serves until the table is made', async () => {
  const backend = pg();
  await backend.sql(
    'create schema terraform_remote_state; create table terraform_remote_state.states (id serial, name text unique, data text)',
  );
  const infra = resource(backend, { env: { PG_SKIP_TABLE_CREATION: 'true' } });
  const plan = await infra.plan(holding('a'));
  expect(plan.put.log.match(/because skip_table_creation is set/g)).toHaveLength(1);
  await backend.sql(/^CREATE TABLE [^;]+;/m.exec(read('docs/backends.md'))[0]);
  expect((await infra.applyPlan(plan)).log).toContain('Moving the history');
});
