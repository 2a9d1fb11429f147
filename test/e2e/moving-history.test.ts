// A history in workspaces moves into the native store. test/unit/backends/older-history.test.ts has kills and races.
import { afterAll, expect, test } from '@jest/globals';
import { byHand, pg } from '../support/backends.ts';
import { azurerm, NATIVE, stopEmulators } from '../support/emulators.ts';
import { read } from '../support/machine.ts';
import { JOURNAL, journalText, marker, versions, workspaces } from '../support/older-history.ts';
import { holding, resource } from '../support/resource.ts';

afterAll(stopEmulators);

async function withOlderHistory(backend, more = {}) {
  // On pg, this creates the engine's table.
  await byHand(backend);
  for (const [name, state] of Object.entries({ ...workspaces, ...more })) await backend.setState(name, state);
  return resource(backend);
}

test.each(NATIVE)(
  'on %s, it is read in place, and moved by a destroy that needs its saved inputs',
  async (_, create) => {
    const infra = await withOlderHistory(await create());
    const { backend } = infra;
    backend.proxy.requests.length = 0;
    expect(await infra.check()).toEqual(versions);
    expect(await infra.outputs({ version: versions[0] })).toEqual({ word: 'first' });
    const writes = backend.proxy.ours().filter(({ method, path = '' }) => method !== 'GET' && !path.endsWith('/token'));
    expect(writes).toEqual([]);

    const destroyed = await infra.put({ action: 'destroy' });
    expect(destroyed.log).toContain('Moving the history of "prod"');
    expect(await backend.allWorkspaces()).toEqual([]);
    expect(await infra.check(versions[0])).toEqual([...versions, destroyed.version]);
    expect(await backend.stored()).toContain(`${versions[0].run_id}/report`);
  },
);

test('a journal in the marker of a move that was killed is read and moved', async () => {
  const infra = await withOlderHistory(pg(), { [JOURNAL]: marker(journalText) });
  expect(await infra.check()).toEqual(versions);
  expect((await infra.put({ action: 'destroy' })).version.destroyed).toBe('true');
  expect(await infra.backend.allWorkspaces()).toEqual([]);
});

test('on azurerm, a lock that a killed put left on the journal does not stop the move', async () => {
  const infra = await withOlderHistory(await azurerm());
  const headers = { 'x-ms-lease-action': 'acquire', 'x-ms-lease-duration': '-1' };
  await infra.backend.blobs.call(`infraenv:${JOURNAL}?comp=lease`, { method: 'PUT', headers });
  const destroyed = await infra.put({ action: 'destroy' });
  expect(destroyed.log).toContain('Could not delete the workspaces that held the history');
  expect(await infra.backend.allWorkspaces()).toEqual([JOURNAL]);
  expect((await infra.check()).at(-1)).toEqual(destroyed.version);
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
