import { resourceDependencies } from '../../config/dependencies.ts';
import type { WorkingDirectory } from '../../environment/working-directory.ts';
import { withoutKeys } from '../../model/address.ts';
import { type Picture, reachOf } from '../../model/reach.ts';
import type { State } from '../../model/state.ts';
import type { ResourceChange } from '../../model/summary.ts';
import { layOut } from '../../render/page/layout.ts';

/** The picture for `plan.html`. It is made once, with the plan: a get has no configuration, and must stay quick. */
export async function drawPicture(
  { dir, engine }: WorkingDirectory,
  changes: readonly ResourceChange[],
  state: State | undefined,
): Promise<Picture | undefined> {
  if (changes.length === 0) return undefined;
  const declared = resourceDependencies(dir, engine);
  const dependencies = new Map<string, readonly string[]>();
  // A resource with no instances depends on nothing. One that has left the configuration is known only to the state.
  for (const { address, dependencies: recorded } of state?.instances ?? []) {
    dependencies.set(withoutKeys(address), recorded);
  }
  for (const { address, previous_address } of changes) {
    if (previous_address && !declared.has(withoutKeys(previous_address))) {
      dependencies.delete(withoutKeys(previous_address));
    }
    if (declared.has(withoutKeys(address))) dependencies.set(withoutKeys(address), []);
  }
  for (const [address, recorded] of dependencies) dependencies.set(address, declared.get(address) ?? recorded);
  return layOut(reachOf(changes, dependencies));
}
