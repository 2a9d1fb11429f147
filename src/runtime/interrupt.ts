import { setMaxListeners } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { Failure } from './failure.ts';

const controller = new AbortController();

/** Fires, once, when work on infrastructure must stop. Recording what happened goes on regardless. */
export const interruption: AbortSignal = controller.signal;
setMaxListeners(0, interruption);

export function interrupt(reason: string): void {
  controller.abort(new Failure(reason));
}

/** Waits, unless the step is interrupted. */
export async function pause(milliseconds: number): Promise<void> {
  await setTimeout(milliseconds, undefined, { signal: interruption }).catch(() => interruption.throwIfAborted());
}
