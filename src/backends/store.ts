import type { State, StateHead } from '../model/state.ts';

/** Workspaces whose names start with this hold stored objects. */
export const RESERVED_PREFIX = 'concourse-tf-';

export interface StoredJournal {
  readonly text: string;
  /** What the store compares when this journal is replaced. */
  readonly tag: string;
}

export type ObjectKind = 'report' | 'plan' | 'bundle' | 'state';

export interface ObjectName {
  readonly id: string;
  readonly kind: ObjectKind;
}

/** `tag` is absent if the server did not tell it. */
export type Swap = { readonly won: false } | { readonly won: true; readonly tag?: string };

/** Keeps, for each environment, one journal and any number of immutable objects. Objects come and go as files. */
export interface Store {
  readJournal(env: string): Promise<StoredJournal | undefined>;
  /** Loses if the journal is no longer `previous`, which a write whose reply was lost also brings about. */
  swapJournal(env: string, text: string, previous: StoredJournal | undefined): Promise<Swap>;
  /** Finds out whether swaps are sound on this server, and warns if not. It never fails. */
  probe?(): Promise<void>;
  /** The environments that have a journal. */
  environments(): Promise<string[]>;
  upload(env: string, name: ObjectName, file: string): Promise<void>;
  download(env: string, name: ObjectName): Promise<string | undefined>;
  remove(env: string, name: ObjectName): Promise<void>;
  objects(env: string): Promise<ObjectName[]>;
  /** Where a person finds an object, or without `name` the journal. */
  locate(env: string, name?: ObjectName): string;
}

/** `modified` is known only where the backend tells it. */
export type DatedHead = StateHead & { readonly modified?: string };

/** Reads the engine's states, and never creates a workspace by doing so. */
export interface States {
  workspaces(): Promise<string[]>;
  exists(workspace: string): Promise<boolean>;
  head(workspace: string): Promise<DatedHead | undefined>;
  read(workspace: string): Promise<State | undefined>;
  /** Takes note that a workspace was deleted. */
  forget(workspace: string): void;
}

/** Finds `<id><separator><kind>` at the end of a key or a workspace's name. */
export function parseObjectName(text: string): ObjectName[] {
  const [, id, kind] = /(\d{8}-\d{6}-[a-z0-9]+)[/-](report|plan|bundle|state)$/.exec(text) ?? [];
  return id ? [{ id, kind: kind as ObjectKind }] : [];
}
