// A history in workspaces moves into the native store. test/unit/backends/older-history.test.ts has kills and races.
import { afterAll, expect, test } from '@jest/globals';
import { byHand, pg } from '../support/backends.ts';
import { azurerm, NATIVE, stopEmulators } from '../support/emulators.ts';
import { read, unique } from '../support/machine.ts';
import { JOURNAL, journalText, marker, versions, workspaces } from '../support/older-history.ts';
import { holding, resource } from '../support/resource.ts';

afterAll(stopEmulators);

const [CREATE_TABLE] = /^CREATE TABLE [^;]+;/m.exec(read('docs/backends.md'));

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
  await backend.sql(CREATE_TABLE);
  expect((await infra.applyPlan(plan)).log).toContain('Moving the history');
});

/** A pipeline under a role that may only use the engine's table, and has applied once. `owner` shares its schema. */
async function underLesserRole() {
  const backend = pg();
  const role = unique('Role-');
  await byHand(backend);
  await backend.sql(`create role "${role}" login; grant usage on schema terraform_remote_state to "${role}";
    grant all on terraform_remote_state.states to "${role}"; grant all on all sequences in schema public to "${role}"`);
  const backend_config = {
    conn_str: backend.source.backend_config.conn_str.replace('//tf:', `//${role}:`),
    ...{ skip_schema_creation: true, skip_table_creation: true, skip_index_creation: true },
  };
  const lesser = resource(backend, { backend_config });
  return { lesser, owner: resource(backend), first: await lesser.apply(holding('a')) };
}

test('a role under skip_table_creation can use the table that another pipeline creates', async () => {
  const { lesser, owner, first } = await underLesserRole();
  await owner.with({ env_name: 'other' }).apply(holding('a'));
  const second = await lesser.apply(holding('b'));
  for (const infra of [lesser, owner])
    expect(await infra.check(first.version)).toEqual([first.version, second.version]);
  expect(await owner.backend.allWorkspaces()).toEqual(['other', 'prod']);
});

test('a role that may not read the table goes on with the history that it has, and starts no second one', async () => {
  const { lesser, owner, first } = await underLesserRole();
  await owner.backend.sql(CREATE_TABLE);
  const second = await lesser.apply(holding('b'));
  await owner.apply(holding('c'));
  const { error } = await lesser.failedApply(holding('d'));
  await owner.backend.sql(/GRANT .*;/.exec(error)[0]);
  expect(await lesser.check(first.version)).toEqual([first.version, second.version, expect.anything()]);
});
