import { ageOf, formatDuration } from '../runtime/duration.ts';
import { EngineFailure } from './spawn.ts';

export interface Lock {
  readonly id: string | undefined;
  readonly holder: string;
  readonly age: string;
}

/** The lock that kept the engine from starting, if that is why it failed. */
export function blockingLock(error: unknown): Lock | undefined {
  if (!(error instanceof EngineFailure) || !/^(\u2502 )?Error: Error acquiring the state lock/m.test(error.stderr)) {
    return undefined;
  }
  const field = (name: string): string | undefined =>
    new RegExp(`^\u2502?\\s*${name}: +(\\S.*)$`, 'm').exec(error.stderr)?.[1]?.trim();
  const created = /^(\S+) ([\d:]+)\S* ([+-]\d\d)(\d\d)/.exec(field('Created') ?? '');
  const time = created && `${created[1]}T${created[2]}${created[3]}:${created[4]}`;
  return {
    id: field('ID'),
    holder: field('Who') ?? 'an unknown holder',
    age: time ? formatDuration(ageOf(time)) : 'an unknown time',
  };
}

/**
 * Races that `-lock-timeout` does not cover, after which the command can simply run again. Creating a workspace takes
 * a lock that the engine does not wait for, which on pg all workspaces share. The first users of a pg database all
 * try to create its table. And on s3 the engine gives up if a lock is freed before it has read who held it.
 */
export function lostRace(error: unknown): boolean {
  if (!(error instanceof EngineFailure) || error.touchedResources) return false;
  const lock = blockingLock(error);
  if (lock) return lock.id === undefined;
  return /failed to lock (\w+ )?state|pq: (duplicate key value|\w+ "\S+" already exists)/i.test(error.stderr);
}
