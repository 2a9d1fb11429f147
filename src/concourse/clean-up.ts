import { messageOf } from '../runtime/failure.ts';
import { log } from './log.ts';

const cleanUps: (() => void)[] = [];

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
