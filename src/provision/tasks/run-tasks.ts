import pMap from 'p-map';
import { log, table } from '../../concourse/log.ts';
import type { Lease } from '../../environment/environment.ts';
import type { HostRecord } from '../../history/formats/current.ts';
import { recordHosts } from '../../history/transitions.ts';
import type { Cleared } from '../../model/plan.ts';
import { Failure, messageOf } from '../../runtime/failure.ts';
import { interruption } from '../../runtime/interrupt.ts';
import { type Attempt, dueHosts, hostStatus } from './host-status.ts';
import { addressRecord, hostKeyName, isNewServer, keepOnly, recordName } from './records.ts';
import type { Host, ResolvedTask } from './resolve.ts';
import type { TaskRun } from './run-host.ts';

export interface TaskContext extends Attempt {
  readonly runId: string;
  readonly lease: Lease;
  /** Called only for a task that has a host due, so that a put with nothing to do reads no key. */
  readonly prepare: (task: ResolvedTask) => Promise<TaskRun>;
}

/** Runs each task on the hosts that are due, and ends with a table. Resolves to whether anything ran. */
export async function runTasks(
  plan: Cleared,
  resolved: readonly ResolvedTask[],
  context: TaskContext,
): Promise<boolean> {
  const { records, lease } = context;
  const planned = plan.effects.provisioning.tasks.map(({ name }) => name);
  const tasks = resolved.filter(({ task }) => planned.includes(task.name));
  const before = JSON.stringify(records);
  for (const { task, hosts } of tasks) keepOnly(records, { name: task.name, hosts });
  if (JSON.stringify(records) !== before) await lease.update(recordHosts(() => records));

  const statuses = tasks.map(
    (task) => new Map<Host, string>(task.hosts.map((host) => [host, hostStatus(task, host, context)])),
  );
  const has = (result: string): boolean =>
    statuses.some((results) => [...results.values()].some((each) => each.startsWith(result)));
  try {
    for (const [index, task] of tasks.entries()) {
      const results = statuses[index] ?? new Map();
      if (has('failed') || ![...results.values()].includes('due')) continue;
      interruption.throwIfAborted();
      log.heading(`Running the task "${task.task.name}"`);
      const run = await context.prepare(task);
      forgetKeysOfNewServers(run, planned, context);
      await runTask(run, results, context);
    }
  } finally {
    const rows = statuses.flatMap((results, index) =>
      [...results].map(([{ label }, result]) => [
        tasks[index]?.task.name ?? '',
        label,
        result === 'due' ? 'not started' : result,
      ]),
    );
    log.heading('Provisioning');
    log.line(rows.length > 0 ? table([['TASK', 'HOST', 'RESULT'], ...rows]) : 'The tasks have no hosts.');
  }
  interruption.throwIfAborted();
  if (has('failed')) {
    throw new Failure('Provisioning failed. The next put tries again on the hosts that failed or were not started.');
  }
  return has('ran');
}

function forgetKeysOfNewServers({ task, hosts, login }: TaskRun, tasksOfPut: string[], { records }: TaskContext): void {
  if (!login) return;
  for (const host of hosts.filter((each) => isNewServer(records, each, task.name, tasksOfPut))) {
    delete records.host_keys[hostKeyName(host.id, host.port ?? login.port)];
  }
}

async function runTask(run: TaskRun, results: Map<Host, string>, context: TaskContext): Promise<void> {
  const { lease, records, runId, build } = context;
  const { HostRun } = await import('./run-host.ts');
  const dialler = run.login && new (await import('./dialler.ts')).Dialler(run.login, records);
  const { name, max_in_flight: concurrency = 10, max_failures: tolerated = 0 } = run.task;
  const due = dueHosts(run, context);
  const before = records.tasks[name] ?? {};
  const own = { ...before };
  records.tasks[name] = own;
  const begun = (host: Host): HostRecord => ({
    run: runId,
    job: build.job,
    build: build.name,
    address: addressRecord(host),
    without_login: run.login ? undefined : true,
  });
  let queued = false;
  const save = (): Promise<void> => {
    queued = true;
    return lease.update(
      recordHosts(() => {
        queued = false;
        return records;
      }),
    );
  };

  // Clear each host's state key before starting, so that the task is due there again even if this put is killed.
  for (const host of due) own[recordName(host.id)] = begun(host);
  await save();

  let failures = 0;
  const onHost = async (host: Host): Promise<void> => {
    const id = recordName(host.id);
    if (failures > tolerated || interruption.aborted) {
      own[id] = before[id] ?? begun(host);
      return;
    }
    const hostRun = new HostRun(run, host, dialler);
    try {
      await hostRun.perform();
      results.set(host, 'ran');
      own[id] = { ...begun(host), key: run.key };
    } catch (error) {
      failures++;
      hostRun.say(messageOf(error));
      results.set(host, `failed: ${messageOf(error)}`);
      own[id] = { ...begun(host), failed: true };
    }
    // If a write is queued already, it will include this host. An error here is reported by the last write, below.
    if (!queued) save().catch(() => {});
  };
  await pMap(due, onHost, { concurrency });
  dialler?.close();
  await save();
}
