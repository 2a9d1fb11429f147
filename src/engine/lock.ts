import { ageOf, formatDuration } from '../runtime/duration.ts';
import { EngineFailure } from './spawn.ts';

export interface Lock {
  readonly id: string | undefined;
  readonly holder: string;
  readonly age: string;
}

/** The lock that kept the engine from starting, if that is why it failed. */
export function blockingLock(error: unknown): Lock | undefined {
  if (!(error instanceof EngineFailure) || !/^(\u2502 )?Error: Error acquiring the state lock/m.test(error.stderr))
    return undefined;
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

/** On pg, creating a workspace takes a lock that all workspaces share, and `-lock-timeout` does not wait for it. */
export function lostCreationRace(error: unknown): boolean {
  return error instanceof EngineFailure && /failed to lock (\w+ )?state/i.test(error.stderr);
}
