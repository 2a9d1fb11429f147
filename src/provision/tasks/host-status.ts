import type { HostRecord, Journal } from '../../history/formats/current.ts';
import { type Build, rerunOf } from '../../model/build.ts';
import { digest } from '../../runtime/digest.ts';
import type { Host, ResolvedTask } from './resolve.ts';

export type HostStatus = 'due' | 'up to date' | 'left to a newer build';

/** The attempt for which we ask which hosts are due. */
export interface Attempt {
  readonly runId: string | undefined;
  readonly build: Build;
  readonly forced: readonly string[];
}

/** Hosts are recorded by digest, because the journal is never encrypted and a host's id may come from a sensitive output. */
export function recordName(text: string): string {
  return digest(text).slice(0, 20);
}

export function recordsOf({ tasks = {} }: Journal, task: string): Record<string, HostRecord> {
  return Object.hasOwn(tasks, task) ? { ...tasks[task] } : {};
}

export function hostStatus(
  journal: Journal,
  { task, key }: ResolvedTask,
  host: Host,
  { runId, build, forced }: Attempt,
): HostStatus {
  const record = journal.tasks?.[task.name]?.[recordName(host.id)];
  if (!record) return 'due';
  // When a forced run is retried, skip the hosts on which it has succeeded already.
  if (record.key === key) return forced.includes(task.name) && record.run !== runId ? 'due' : 'up to date';
  return record.run !== runId && isNewerThanRerun(journal, record, build) ? 'left to a newer build' : 'due';
}

/** Whether `current` is a rerun of an old build, and a later build has provisioned the host since. */
function isNewerThanRerun(journal: Journal, record: HostRecord, current: Build): boolean {
  const { job } = current;
  const original = rerunOf(current);
  if (original === undefined) return false;
  if (record.job === job) return Number.parseInt(record.build ?? '', 10) > Number(original);
  const first = journal.runs.find(({ build }) => build.job === job && build.name === original);
  return !first || record.run > first.id;
}
