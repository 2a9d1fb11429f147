import { orWarn } from '../concourse/log.ts';
import { blockingLock } from '../engine/outcome.ts';
import { Environment, type Site } from '../environment/environment.ts';
import type { Build, Journal } from '../history/journal.ts';
import { Turn } from '../history/lease.ts';
import { readName } from '../inputs/documents.ts';
import { Overlay } from '../inputs/overlay.ts';
import { envName } from '../model/env-name.ts';
import type { Put } from '../options/put.ts';
import { Failure } from '../runtime/failure.ts';
import { interruption } from '../runtime/interrupt.ts';

/** One put's work on one environment. */
export interface Job {
  readonly put: Put;
  readonly env: Environment;
  readonly build: Build;
  readonly overlay: Overlay;
}

/** Runs `work`, and then takes back what it changed among the inputs, and clears away what is no longer kept. */
export async function runJob<T>(
  put: Put,
  site: Site,
  name: string,
  build: Build,
  work: (job: Job) => Promise<T>,
): Promise<T> {
  const overlay = new Overlay();
  const env = new Environment(site, name);
  try {
    return await work({ put, env, build, overlay });
  } catch (error) {
    throw withLockAdvice(error, name);
  } finally {
    await orWarn('Could not put the inputs back as they were', async () => overlay.undo());
    if (!interruption.aborted) await env.history.tidy();
  }
}

/** Puts that change one environment take turns. */
export function inTurn<T>({ put, env, build }: Job, work: (turn: Turn, journal: Journal) => Promise<T>): Promise<T> {
  return Turn.take(env.history, build, put.lockTimeout, work);
}

/** The name that the put's options give, if any. A random one is not made here. */
export function configuredName({ dir, naming }: Put): string | undefined {
  if (naming.file) return envName(readName(dir, naming.file));
  return naming.random ? undefined : naming.name;
}

function withLockAdvice(error: unknown, name: string): unknown {
  const lock = blockingLock(error);
  if (!lock) return error;
  if (!lock.id) {
    return new Failure(
      `The state of "${name}" could not be locked, and the backend names no holder. Nothing was changed. Try again.`,
    );
  }
  return new Failure(
    `The state of "${name}" is locked by ${lock.holder}, since ${lock.age} ago. The lock's id is ${lock.id}.\n` +
      'Nothing was changed. If you are sure that the holder has stopped, free the lock with this step:\n' +
      `  - put: <this resource>\n    params: {action: unlock, env_name: ${JSON.stringify(name)}, lock_id: ${JSON.stringify(lock.id)}}`,
  );
}
