// The keys in a store. They are part of the stored format.

export const JOURNALS = 'journals/';

export type ObjectKind = 'report' | 'plan' | 'bundle' | 'state';

export interface ObjectName {
  readonly id: string;
  readonly kind: ObjectKind;
}

export function runsOf(env: string): string {
  return `runs/${env}/`;
}

/** The key of an object, or without `name` that of the environment's journal. */
export function storeKey(env: string, name?: ObjectName): string {
  return name ? `${runsOf(env)}${name.id}/${name.kind}` : `${JOURNALS}${env}.json`;
}

/** The environment that a key or a prefix belongs to. */
export function envOfKey(key: string): string | undefined {
  const [, ofJournal, ofRuns] = /^(?:journals\/([^/]+)\.json$|runs\/([^/]+)\/)/.exec(key) ?? [];
  return ofJournal ?? ofRuns;
}

/** The object that a key, or the name of a workspace, ends in. */
export function objectOfKey(key: string): ObjectName | undefined {
  const [, id, kind] = /(\d{8}-\d{6}-[a-z0-9]+)[/-](report|plan|bundle|state)$/.exec(key) ?? [];
  return id ? { id, kind: kind as ObjectKind } : undefined;
}
