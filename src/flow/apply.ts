import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { log } from '../concourse/log.ts';
import { blockingLock } from '../engine/outcome.ts';
import { EngineFailure } from '../engine/spawn.ts';
import type { Workplace } from '../environment/working-directory.ts';
import { Failure } from '../runtime/failure.ts';

/** How the engine's apply ended. `refused` means that it did nothing at all. */
export type Applied =
  | { readonly outcome: 'done' }
  | { readonly outcome: 'refused'; readonly error: unknown }
  | { readonly outcome: 'failed'; readonly error: unknown; readonly unsavedState: string | undefined };

export async function applyPlan(place: Workplace, planFile: string): Promise<Applied> {
  const { env, overlay } = place.job;
  const errored = join(place.workdir.settings.dir, 'errored.tfstate');
  overlay.claim(errored);
  log.heading(`Applying to "${env.name}"`);
  try {
    await place.run(['apply', ...place.applyFlags, planFile]);
    return { outcome: 'done' };
  } catch (error) {
    if (!(error instanceof EngineFailure)) return { outcome: 'refused', error };
    const unsavedState = existsSync(errored) ? readFileSync(errored, 'utf8') : error.dumpedState;
    const began = unsavedState !== undefined || error.touchedResources;
    if (!began && blockingLock(error)) return { outcome: 'refused', error };
    if (!began && /^(\u2502 )?Error: Saved plan (is stale|does not match)/m.test(error.stderr)) {
      const stale = `The plan is stale: the state of "${env.name}" has moved since it was made. Nothing was changed. Plan again.`;
      return { outcome: 'refused', error: new Failure(stale) };
    }
    return { outcome: 'failed', error: new Failure(error.message), unsavedState };
  }
}
