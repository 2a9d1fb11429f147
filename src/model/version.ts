import { randomInt } from 'node:crypto';
import type { StateHead } from './state.ts';

/** What Concourse knows of a run. It is public, and holds nothing but these strings. */
export type Version = Readonly<Record<string, string>>;

/** What Concourse shows beside a version. It is public too. */
export type Metadata = readonly { readonly name: string; readonly value: string }[];

const ID = /^(\d{4})(\d\d)(\d\d)-(\d\d)(\d\d)(\d\d)-[a-z0-9]{6}$/;

/** Unique, and sorts by time: after the second come the milliseconds and four random characters. */
export function newId(): string {
  const now = new Date();
  const second = now.toISOString().slice(0, 19).replace(/[-:]/g, '').replace('T', '-');
  const random = randomInt(36 ** 4).toString(36);
  return `${second}-${now.getUTCMilliseconds().toString(36).padStart(2, '0')}${random.padStart(4, '0')}`;
}

export function isId(text: string): boolean {
  return ID.test(text);
}

export function timeOfId(id: string): string {
  return id.replace(ID, '$1-$2-$3T$4:$5:$6Z');
}

export function planVersion(envName: string, id: string, checksum: string): Version {
  return { env_name: envName, plan_only: 'true', plan_id: id, plan_checksum: checksum };
}

/** `id` is the run that wrote the state. A state that was changed outside of this resource has none. */
export function stateVersion(envName: string, head: StateHead | undefined, id?: string): Version {
  return {
    env_name: envName,
    serial: String(head?.serial ?? 0),
    lineage: head?.lineage ?? '',
    ...(id && { run_id: id }),
  };
}

export function destroyedVersion(envName: string, id: string): Version {
  return { env_name: envName, destroyed: 'true', run_id: id };
}

export function actionVersion(envName: string, action: string, id: string): Version {
  return { env_name: envName, action, run_id: id };
}

export function classOf(version: Version | undefined): 'plans' | 'states' | 'rest' {
  if (version?.plan_id) return 'plans';
  return version?.serial === undefined ? 'rest' : 'states';
}

/** A version that a person typed may give only some of the keys. */
export function isPartOf(part: Version, whole: Version): boolean {
  return Object.entries(part).every(([key, value]) => whole[key] === value);
}

/** Whether a version names this state. Versions of the older resource may have no lineage. */
export function namesState({ serial = '', lineage }: Version, other: Version): boolean {
  return isPartOf({ serial, ...(lineage && { lineage }) }, other);
}
