import { text } from 'node:stream/consumers';
import { headIn, type StateHead } from '../model/state.ts';

/** The state that a saved plan started from. `head` is undefined if there was none. */
export interface PlanStart {
  readonly head: StateHead | undefined;
}

/** A saved plan is a zip archive whose entry `tfstate` has that state's serial and lineage. Undefined if it is encrypted. */
export async function startOfPlan(file: string): Promise<PlanStart | undefined> {
  const zip = await (await import('yauzl')).openPromise(file).catch(() => undefined);
  for await (const entry of zip?.eachEntry() ?? []) {
    if (entry.fileName !== 'tfstate' || !zip) continue;
    const head = headIn(await text(await zip.openReadStreamPromise(entry)));
    // Where there was no state, the entry may still hold the outputs and data sources that planning came by.
    return head && { head: head.serial === 0 && head.lineage === '' ? undefined : head };
  }
  return undefined;
}
