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
 * Two races that `-lock-timeout` does not cover. Creating a workspace takes a lock that it does not wait for, which on
 * pg all workspaces share. And on s3 the engine gives up if the lock is freed before it has read who held it.
 */
export function lostLockRace(error: unknown): boolean {
  if (!(error instanceof EngineFailure) || error.touchedResources) return false;
  const lock = blockingLock(error);
  return lock ? lock.id === undefined : /failed to lock (\w+ )?state/i.test(error.stderr);
}
