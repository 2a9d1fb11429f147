import type { ObjectKind } from '../backends/store.ts';
import type { StateHead } from '../model/state.ts';
import type { Version } from '../model/version.ts';
import type { Intent } from '../options/put.ts';
import { Failure } from '../runtime/failure.ts';
import { isMap } from '../runtime/json.ts';

/** The format of journals, reports and bundles. */
export const FORMAT = 1;

/** Who made a run. */
export interface Build {
  readonly label: string;
  readonly url?: string;
  /** The job with its team and pipeline, and the build's name within it. */
  readonly job?: string;
  readonly name?: string;
}

export type Status = 'pending' | 'applying' | 'applied' | 'failed' | 'stale' | 'discarded' | 'recorded';

export interface Run {
  readonly id: string;
  /** A `change` is an attempt to apply, destroy or provision. An `outside` run records what others did to the state. */
  readonly kind: 'plan' | 'change' | 'outside' | 'preview' | 'discard' | 'unlock';
  readonly intent?: Intent;
  /** When it got its version. For a run that has none, when it began. */
  readonly time: string;
  readonly build: Build;
  status: Status;
  /** Absent while a change runs, if it failed, and if it changed nothing. */
  version?: Version;
  objects: ObjectKind[];
  /** For a plan: the last change that had started when planning began. */
  readonly after?: string;
  /** For a plan: the change that applied it, and the version that this gave. */
  applied_by?: string;
  result?: Version;
  /** For a change: the bundle that it started from. */
  inputs?: BundleRef;
  /** For a change: its `reprovision` has succeeded, so a repeat leaves that out. */
  reprovisioned?: boolean;
}

export interface BundleRef {
  readonly id: string;
  readonly digest: string;
}

export interface Lease {
  readonly id: string;
  readonly build: Build;
  expires: string;
}

export interface HostRecord {
  /** A digest of the state key. Absent from the start of an attempt until it succeeds. */
  readonly key?: string;
  readonly run: string;
  readonly job?: string;
  readonly build?: string;
}

export interface Journal {
  readonly format: number;
  readonly env_name: string;
  /** The ids of the latest writes, by which a put recognises its own after a lost reply. */
  writes: string[];
  runs: Run[];
  lease?: Lease;
  /** The last change that ran, whatever came of it. */
  last_change?: string;
  /** The newest version that a put printed or recorded, unless a change has failed since. */
  latest?: Version;
  /** The state as a put last saw it. While `unsettled`, a failed change may have moved it. */
  state?: StateHead;
  unsettled?: boolean;
  /** A state that the backend did not take, and what the backend then held. */
  unsaved?: BundleRef & { readonly over?: StateHead };
  /** The saved inputs. */
  inputs?: BundleRef;
  created_at?: string;
  last_apply_at?: string;
  /** By task name, then by a digest of the host's id. */
  tasks?: Record<string, Record<string, HostRecord>>;
  /** Type and fingerprint, by a digest of the host's id and port. */
  host_keys?: Record<string, string>;
}

export function emptyJournal(envName: string): Journal {
  return { format: FORMAT, env_name: envName, writes: [], runs: [] };
}

export function parseJournal(text: string, envName: string, place: string): Journal {
  const damaged = new Failure(
    `The journal of "${envName}" is damaged, and was left as it is. Restore an earlier version of ${place}, or ` +
      'delete it to start a new history. The state is safe either way; deleting loses pending plans, the saved ' +
      'inputs and the record of provisioned hosts.',
  );
  let journal: Journal;
  try {
    journal = JSON.parse(text);
  } catch {
    throw damaged;
  }
  if (!isMap(journal)) throw damaged;
  needKnownFormat(journal.format, `The journal of "${envName}"`);
  const sound = (run: Run): boolean => typeof run?.id === 'string' && Array.isArray(run.objects) && isMap(run.build);
  const lists = Array.isArray(journal.writes) && Array.isArray(journal.runs);
  if (journal.format !== FORMAT || !lists || !journal.runs.every(sound)) throw damaged;
  return journal;
}

export function needKnownFormat(format: number, what: string): void {
  if (!(format > FORMAT)) return;
  throw new Failure(
    `${what} has format ${format}, and this release reads up to ${FORMAT}. Use a newer release of the resource.`,
  );
}
