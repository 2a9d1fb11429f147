import pMap from 'p-map';
import { log, table } from '../../concourse/log.ts';
import type { Journal } from '../../history/journal.ts';
import type { Turn } from '../../history/lease.ts';
import { Failure, messageOf } from '../../runtime/failure.ts';
import { interruption } from '../../runtime/interrupt.ts';
import { type Attempt, recordName, recordsOf, standingOf } from './host-status.ts';
import type { Host, ResolvedTask } from './resolve.ts';
import type { TaskRun } from './run-host.ts';

export interface TaskContext extends Attempt {
  readonly runId: string;
  readonly turn: Turn;
  readonly journal: Journal;
  /** Called only for a task that has a host due, so that a put with nothing to do reads no key. */
  readonly prepare: (task: ResolvedTask) => Promise<Omit<TaskRun, 'recordedKeys'>>;
}

/** Runs each task on the hosts that are due, and ends with a table. Resolves to whether anything ran. */
export async function runTasks(tasks: readonly ResolvedTask[], context: TaskContext): Promise<boolean> {
  const standings = tasks.map(
    (task) => new Map<Host, string>(task.hosts.map((host) => [host, standingOf(context.journal, task, host, context)])),
  );
  const recordedKeys = { ...context.journal.host_keys };
  const has = (result: string): boolean =>
    standings.some((results) => [...results.values()].some((each) => each.startsWith(result)));
  try {
    for (const [index, task] of tasks.entries()) {
      const results = standings[index] ?? new Map();
      if (has('failed') || ![...results.values()].includes('due')) continue;
      interruption.throwIfAborted();
      log.heading(`Running the task "${task.task.name}"`);
      await runTask({ ...(await context.prepare(task)), recordedKeys }, results, context);
    }
  } finally {
    const rows = standings.flatMap((results, index) =>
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
  { turn, journal, runId, build }: TaskContext,
): Promise<void> {
  const { HostRun } = await import('./run-host.ts');
  const { name, max_in_flight: concurrency = 10 } = run.task;
  const due = run.hosts.filter((host) => results.get(host) === 'due');
  const [before, records] = [recordsOf(journal, name), recordsOf(journal, name)];
  const attempt = { run: runId, job: build.job, build: build.name };
  let queued = false;
  const save = (): Promise<void> => {
    queued = true;
    return turn.update((now) => {
      queued = false;
      now.tasks = { ...now.tasks, [name]: { ...records } };
      now.host_keys = { ...run.recordedKeys };
    });
  };

  // A host that is left half done is at no key at all, even if this put is killed.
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
      // A write that is still waiting will carry this host too. The last write, below, reports any fault.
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
