import pMap from 'p-map';
import { log, table } from '../../concourse/log.ts';
import type { Lease } from '../../environment/environment.ts';
import type { Journal } from '../../history/formats/current.ts';
import { recordHosts } from '../../history/transitions.ts';
import type { Cleared } from '../../model/plan.ts';
import { Failure, messageOf } from '../../runtime/failure.ts';
import { interruption } from '../../runtime/interrupt.ts';
import { type Attempt, hostStatus, recordName, recordsOf } from './host-status.ts';
import type { Host, ResolvedTask } from './resolve.ts';
import type { TaskRun } from './run-host.ts';

export interface TaskContext extends Attempt {
  readonly runId: string;
  readonly lease: Lease;
  readonly journal: Journal;
  /** Called only for a task that has a host due, so that a put with nothing to do reads no key. */
  readonly prepare: (task: ResolvedTask) => Promise<Omit<TaskRun, 'recordedKeys'>>;
}

/** Runs each task on the hosts that are due, and ends with a table. Resolves to whether anything ran. */
export async function runTasks(
  plan: Cleared,
  resolved: readonly ResolvedTask[],
  context: TaskContext,
): Promise<boolean> {
  const planned = plan.effects.provisioning.tasks.map(({ name }) => name);
  const tasks = resolved.filter(({ task }) => planned.includes(task.name));
  const statuses = tasks.map(
    (task) => new Map<Host, string>(task.hosts.map((host) => [host, hostStatus(context.journal, task, host, context)])),
  );
  const recordedKeys = { ...context.journal.host_keys };
  const has = (result: string): boolean =>
    statuses.some((results) => [...results.values()].some((each) => each.startsWith(result)));
  try {
    for (const [index, task] of tasks.entries()) {
      const results = statuses[index] ?? new Map();
      if (has('failed') || ![...results.values()].includes('due')) continue;
      interruption.throwIfAborted();
      log.heading(`Running the task "${task.task.name}"`);
      await runTask({ ...(await context.prepare(task)), recordedKeys }, results, context);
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

async function runTask(
  run: TaskRun,
  results: Map<Host, string>,
  { lease, journal, runId, build }: TaskContext,
): Promise<void> {
  const { HostRun } = await import('./run-host.ts');
  const { name, max_in_flight: concurrency = 10 } = run.task;
  const due = run.hosts.filter((host) => results.get(host) === 'due');
  const before = recordsOf(journal, name);
  const records = recordsOf(journal, name);
  const attempt = { run: runId, job: build.job, build: build.name };
  let queued = false;
  const save = (): Promise<void> => {
    queued = true;
    return lease.update(
      recordHosts(name, records, run.recordedKeys, () => {
        queued = false;
      }),
    );
  };

  // Clear each host's state key before starting, so that the task is due there again even if this put is killed.
  for (const host of due) records[recordName(host.id)] = attempt;
  await save();

  let failed = false;
  const onHost = async (host: Host): Promise<void> => {
    const id = recordName(host.id);
    if (failed || interruption.aborted) {
      const earlier = before[id];
      if (earlier) records[id] = earlier;
      return;
    }
    const hostRun = new HostRun(run, host);
    try {
      await hostRun.perform();
      results.set(host, 'ran');
      records[id] = { ...attempt, key: run.key };
      // If a write is queued already, it will include this host. An error here is reported by the last write, below.
      if (!queued) save().catch(() => {});
    } catch (error) {
      failed = true;
      hostRun.say(messageOf(error));
      results.set(host, `failed: ${messageOf(error)}`);
    }
  };
  await pMap(due, onHost, { concurrency });
  await save();
}
