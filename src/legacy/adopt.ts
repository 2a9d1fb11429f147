import { log } from '../concourse/log.ts';
import type { Environment } from '../environment/environment.ts';
import { StateCheck } from '../environment/same-state.ts';
import type { LeaseRequest } from '../history/lease.ts';
import { EncryptedState } from '../model/state.ts';
import { OldStorage } from './old-storage.ts';

/** Before a plan: moves the environment's state out of `migrated_from_storage`, but never over one in the backend. */
export async function moveOldState(environment: Environment, request: LeaseRequest): Promise<void> {
  const { backend, name, workspace } = environment;
  const storage = backend.elsewhere;
  if (!(storage instanceof OldStorage) || !(await storage.read(name))) return;
  await environment.withLease(request, async () => {
    // Another put may have moved it while this one waited.
    const old = await storage.read(name);
    if (!old) return;
    const present = await backend.states.head(workspace).catch((error) => {
      if (error instanceof EncryptedState) return { empty: false, lineage: '', serial: 0 };
      throw error;
    });
    if (!present || present.empty) {
      const bare = await backend.bare();
      const check = new StateCheck(environment, bare.cli);
      await check.ask(undefined);
      await bare.cli.push(workspace, old.text);
      bare.remember(workspace);
      await check.ask(undefined);
    } else if (present.lineage !== old.lineage || present.serial < old.serial) {
      return log.warn(
        `"${name}" already has a state in the backend, so ${old.key} in migrated_from_storage is left as it is.`,
      );
    }
    await storage.markMoved(name, old);
    log.line(`Moved the state of "${name}" from ${old.key} into the backend.`);
  });
}
