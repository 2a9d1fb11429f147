import { expect, test } from '@jest/globals';
import { addressesIn, consul, s3 } from '../support/backends.ts';
import { gated } from '../support/disturbances.ts';
import { fails, holding, repo, resource, running, succeeds, trace, watchedEngine } from '../support/resource.ts';
import { startConsul } from '../support/servers.ts';

/** Sets a step's clock ahead by so many minutes. */
const clockAhead = (minutes) => ({
  env: {
    NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(`const Real = Date, now = () => Real.now() + ${minutes * 60_000};
      globalThis.Date = class extends Real { constructor(...given) { super(...(given.length ? given : [now()])); } static now = now; };`)}`,
  },
});

test.concurrent('a frozen put loses its lease, and what it overwrites when it wakes is named', async () => {
  const [infra, slow] = [resource(s3({ use_lockfile: false })), gated()];
  const frozen = infra.startPut({ terraform_source: 'repo' }, slow.inputs);
  const pids = [frozen.child.pid, (await slow.reached())[1]];
  const other = repo('resource "terraform_data" "other" {}', { 'v/ids.yml': 'terraform_data.other: id' });
  try {
    for (const pid of pids) process.kill(pid, 'SIGSTOP');
    // This really waits for the lease to run out.
    expect((await infra.apply(other)).log).toMatch(/was interrupted.*does no state locking.*use_lockfile/s);
  } finally {
    slow.open();
    for (const pid of pids) process.kill(pid, 'SIGCONT');
  }
  const named = /dropped out of the state.*\n {2}terraform_data\.other\n/;
  expect((await fails(frozen)).log).toMatch(named);
  expect(addressesIn(await infra.backend.state('prod'))).not.toContain('terraform_data.other');
  expect((await infra.failedApply(other)).error).toMatch(named);
  expect((await infra.apply(other, { import_files: ['v/ids.yml'] })).metadata.changes).toContain('1 imported');
}, 300_000);

test.concurrent.each([
  ['fast', 0, 3],
  ['right, beside a slow one', -3, 0],
])('a worker whose clock is %s leaves a healthy apply alone', async (_, applying, others) => {
  const [infra, slow] = [resource(s3({ use_lockfile: false }), { lock_timeout: '0' }), gated()];
  const put = infra.startPut({ terraform_source: 'repo' }, slow.inputs, clockAhead(applying));
  await slow.reached();
  await infra.apply(slow.inputs, { action: 'preview' }, clockAhead(others));
  await infra.apply(slow.inputs, { plan_only: true }, clockAhead(others));
  expect((await infra.failedApply(slow.inputs, {}, clockAhead(others))).error).toContain('still being changed');
  slow.open();
  await succeeds(put);
});

test.concurrent("unlock frees a lock that a killed put left on the journal's workspace", async () => {
  const server = await startConsul();
  try {
    const infra = resource(consul(server));
    await infra.apply(holding('a'));
    const put = async (path, body) =>
      (await fetch(`http://${server.address}/v1/${path}`, { method: 'PUT', body })).json();
    const { ID } = await put('session/create', '{"LockDelay": "0s"}');
    const key = `kv/${infra.source.backend_config.path}-env:concourse-tf-journal-prod`;
    // The flags are those by which Consul's client knows a lock.
    await put(`${key}/.lock?acquire=${ID}&flags=3304740253564472344`);
    await put(`${key}/.lockinfo`, JSON.stringify({ ID, Who: 'killed@worker' }));
    expect((await infra.put({ action: 'unlock', lock_id: ID })).log).toContain('The journal of "prod" is unlocked');
    expect((await infra.apply(holding('b'))).metadata.value).toBe('b');
  } finally {
    await server.stop();
  }
});

test.concurrent('a step that fails lets a running engine command end, which may hold a lock', async () => {
  const [infra, seen] = [resource(consul()), trace()];
  const plan = await infra.plan(holding('a'));
  // The report fails only once the journal is being read.
  const engine = watchedEngine(`case "$TF_WORKSPACE $*" in
    *-report' state pull') until [ -s ${seen.path} ]; do sleep 0.1; done; echo 'no report' >&2; exit 1 ;;
    *-journal-*' state pull') ${seen.echo('began')}; sleep 3; ${seen.echo('went on')} ;;
    esac`);
  expect((await infra.with({ engine_path: engine.path }).failedGet(plan.version)).error).toContain('no report');
  expect(seen.lines()).toEqual(['began', 'went on']);
});

test.concurrent('a put that the guard refuses runs no provisioner of a tainted instance', async () => {
  const [infra, seen] = [resource(s3(), { guard: { protect: ['terraform_data.*'] } }), trace()];
  const web = (command) => running('web', command);
  const db = 'resource "terraform_data" "db" {}\n';
  await infra.failedApply(repo(db + web('exit 1')));
  const params = { reprovision: ['terraform_data.web'] };
  expect((await infra.failedApply(repo(web(seen.echo('ran'))), params)).error).toContain(
    'would delete terraform_data.db',
  );
  expect(seen.lines()).toEqual([]);
  await infra.apply(repo(db + web(seen.echo('ran'))), params);
  expect(seen.lines()).toEqual(['ran']);
});
