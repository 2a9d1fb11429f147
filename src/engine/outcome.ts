// What the engine's text means. No other file matches its wording.
import { stripVTControlCharacters } from 'node:util';

export interface StateLock {
  readonly id: string;
  readonly holder: string;
  readonly created: string | undefined;
}

/** Why a command failed. With any outcome but `failed`, it changed nothing. */
export type Outcome =
  | { readonly kind: 'locked'; readonly lock: StateLock }
  /** It lost a race that `-lock-timeout` does not cover, and can simply run again. */
  | { readonly kind: 'race' }
  | { readonly kind: 'stale plan' }
  | { readonly kind: 'encrypted state' }
  | { readonly kind: 'failed' };

export type LineKind = 'waiting for lock' | 'progress' | 'creating' | 'other';

const LINES: readonly [LineKind, RegExp][] = [
  ['waiting for lock', /^Acquiring state lock\. This may take/],
  ['progress', /^\S.*: (Refreshing state|Preparing import|Reading|Still (reading|opening)|Opening|Closing)\.\.\./],
  ['progress', /^(\S.*: (Read|Opening|Closing) complete|Releasing state lock)/],
  ['creating', /^\S.*: (Creating|Still creating)\.\.\./],
];

/**
 * The known races: creating a workspace takes a lock that the engine does not wait for, and on pg all workspaces share
 * that lock. The first users of a pg database all try to create its table. On s3 the engine gives up if a lock is freed
 * before it has read who held it.
 */
const RACE = /failed to lock (\w+ )?state|\.tflock"|pq: (duplicate key value|\w+ "\S+" already exists)/i;

export function outcomeOf(stdout: string, stderr: string): Outcome {
  if (/^\S.*: [A-Z][a-z ]+\.\.\./m.test(stripVTControlCharacters(stdout)) && !isLocked(stderr))
    return { kind: 'failed' };
  if (isLocked(stderr)) {
    const lock = lockIn(stderr);
    return lock ? { kind: 'locked', lock } : { kind: 'race' };
  }
  if (/^(\u2502 )?Error: Saved plan (is stale|does not match)/m.test(stderr)) return { kind: 'stale plan' };
  if (RACE.test(stderr)) return { kind: 'race' };
  return { kind: /is encrypted/.test(stderr) ? 'encrypted state' : 'failed' };
}

export function kindOfLine(line: string): LineKind {
  const plain = stripVTControlCharacters(line);
  return LINES.find(([, pattern]) => pattern.test(plain))?.[0] ?? 'other';
}

/** The part of the output of `plan` that a reviewer reads. */
export function planTextIn(output: string): string {
  const lines = output.split('\n').filter((line) => kindOfLine(line) === 'other');
  const first = lines.findIndex((line) => stripVTControlCharacters(line).trim() !== '');
  return lines.slice(first).join('\n').trimEnd();
}

/** Rewords "Creation complete after 2s [id=…]" for an instance that was only provisioned. */
export function asProvisioned(line: string): string {
  return line.replace(/: Creation complete (after \w+).*?(?=\p{Cc}|$)/u, ': Provisioned $1');
}

export function workspacesIn(output: string): string[] {
  return output.split('\n').flatMap((line) => /^[* ] (\S+)$/.exec(line)?.[1] ?? []);
}

export function versionIn(output: string): string | undefined {
  return /"terraform_version":\s*"([^"]+)"/.exec(output)?.[1];
}

function isLocked(stderr: string): boolean {
  return /^(\u2502 )?Error: Error acquiring the state lock/m.test(stderr);
}

function lockIn(stderr: string): StateLock | undefined {
  const field = (name: string): string | undefined =>
    new RegExp(`^\u2502?\\s*${name}: +(\\S.*)$`, 'm').exec(stderr)?.[1]?.trim();
  const [id, time] = [field('ID'), /^(\S+) ([\d:]+)\S* ([+-]\d\d)(\d\d)/.exec(field('Created') ?? '')];
  const created = time ? `${time[1]}T${time[2]}${time[3]}:${time[4]}` : undefined;
  return id ? { id, holder: field('Who') ?? 'an unknown holder', created } : undefined;
}
