import type { Backend } from '../../backends/backend.ts';
import { typeOf } from '../../backends/registry.ts';
import { log } from '../../concourse/log.ts';
import type { BackendSettings } from '../../model/engine.ts';
import type { PutSettings } from '../../options/put.ts';
import { Failure } from '../../runtime/failure.ts';

/**
 * Refuses a change that another put could make at the same time. Our lease keeps puts apart if the store's writes are
 * atomic, and the engine's lock does if there is one. `given` are the settings that the engine has, if it runs.
 */
export async function assertKeptApart(
  backend: Backend,
  given: BackendSettings | undefined,
  { source, rules }: PutSettings,
): Promise<void> {
  const used = given ?? backend.settings;
  const [byStore, byEngine] = await Promise.all([backend.storeIsAtomic(), backend.locks(used)]);
  const setting = typeOf(used).missingLock(used.config, source.env);
  // Only the engine's own lock can stop an engine that has outlived its put.
  if (given && byStore && setting) {
    log.warn(
      `This ${used.type} backend does no state locking, so a frozen worker or a run by hand can overwrite the state. ` +
        `In backend_config, set ${setting}.`,
    );
  }
  if (byStore || source.serialised) return;
  const remedy =
    'Add this line to every job that puts to this resource:\n  serial_groups: [terraform]\n' +
    'Then say so with "serialised: true" in source.';
  if (!byEngine && rules.changes) {
    throw new Failure(
      `The store has no conditional writes, and the ${used.type} backend holds no lock, so two puts could apply at once. ` +
        `Nothing was changed. ${remedy}`,
    );
  }
  log.warn(`The store has no conditional writes, so concurrent puts may lose each other's plans. ${remedy}`);
}
