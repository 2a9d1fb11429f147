import type { HostRecord, Journal } from '../../history/formats/current.ts';
import { type Build, rerunOf } from '../../model/build.ts';
import { type HostRecords, recordOf } from './records.ts';
import type { Host, ResolvedTask } from './resolve.ts';

export type HostStatus = 'due' | 'up to date' | 'left to a newer build';

/** The attempt for which we ask which hosts are due, and what is known to it. */
export interface Attempt {
  readonly runId: string | undefined;
  readonly build: Build;
  readonly forced: readonly string[];
  readonly records: HostRecords;
  readonly runs: Journal['runs'];
}

export function hostStatus({ task, key }: ResolvedTask, host: Host, attempt: Attempt): HostStatus {
  const { runId, forced, records } = attempt;
  const record = recordOf(records, task.name, host);
  if (!record) return 'due';
  // When a forced run is retried, skip the hosts on which it has succeeded already.
  if (record.key === key) return forced.includes(task.name) && record.run !== runId ? 'due' : 'up to date';
  return record.run !== runId && isNewerThanRerun(record, attempt) ? 'left to a newer build' : 'due';
}

/** The hosts that are due, in the order in which they start. Those that failed go last, the latest failure at the end. */
export function dueHosts(resolved: ResolvedTask, attempt: Attempt): Host[] {
  const failedIn = (host: Host): string => {
    const record = recordOf(attempt.records, resolved.task.name, host);
    return record?.failed ? record.run : '';
  };
  const due = resolved.hosts.filter((host) => hostStatus(resolved, host, attempt) === 'due');
  return [...new Set(due.map(failedIn))].sort().flatMap((run) => due.filter((host) => failedIn(host) === run));
}

/** Whether this is a rerun of an old build, a later build has provisioned the host, and the state has not gone back since. */
function isNewerThanRerun(record: HostRecord, { build: current, runs }: Attempt): boolean {
  const { job } = current;
  const original = rerunOf(current);
  if (original === undefined || record.rolled_back) return false;
  if (record.job === job) return Number.parseInt(record.build ?? '', 10) > Number(original);
  const first = runs.find(({ build }) => build.job === job && build.name === original);
  return !first || record.run > first.id;
}
