import { setTimeout } from 'node:timers/promises';
import { messageOf } from '../runtime/failure.ts';
import { log } from './log.ts';

const PATIENCE_MS = 10_000;

const cleanUps: (() => void)[] = [];
const running = new Set<Promise<unknown>>();
let ending = false;

/**
 * Runs a command that would leave a lock behind if it were killed, so that a failing step waits for it before it exits.
 * If the step is already ending, the command never starts.
 */
export function finishBeforeExit<T>(start: () => Promise<T>): Promise<T> {
  if (ending) return new Promise(() => {});
  const work = start().finally(() => running.delete(work));
  running.add(work);
  return work;
}

/** A step can fail while it runs other commands beside the one that failed. This gives those time to end. */
export async function letCommandsEnd(): Promise<void> {
  ending = true;
  if (running.size > 0) await Promise.race([Promise.allSettled(running), setTimeout(PATIENCE_MS)]);
}

/**
 * Runs `cleanUp` when the process exits, for whatever reason, in reverse order of registration.
 * Concourse keeps a failed build's container for days, so no credential may be left in it.
 */
export function atExit(cleanUp: () => void): void {
  // Prepended, because clean-ups use the scratch directory, which its own listener removes.
  if (cleanUps.push(cleanUp) === 1) process.prependOnceListener('exit', cleanUpNow);
}

function cleanUpNow(): void {
  for (const cleanUp of cleanUps.reverse()) {
    try {
      cleanUp();
    } catch (error) {
      log.warn(`Could not clean up: ${messageOf(error)}`);
    }
  }
}
