import { log } from '../concourse/log.ts';
import { inTurn, type Job } from '../flow/job.ts';
import type { Turn } from '../history/lease.ts';
import { EncryptedState } from '../model/state.ts';
import { scratchFile } from '../runtime/scratch.ts';

/** Moves a state out of the older resource's storage: once, and never over a state that the backend holds. */
export async function migrate(job: Job, turn: Turn | undefined): Promise<void> {
  const { site, name, workspace } = job.env;
  const old = await site.oldStorage?.find(name);
  if (!old) return;
  if (!turn) return inTurn(job, (own) => migrate(job, own));

  const present = await site.states.head(workspace).catch((error) => {
    if (error instanceof EncryptedState) return { empty: false, lineage: '', serial: 0 };
    throw error;
  });
  if (!present || present.empty) {
    const backend = await site.backendDir();
    await backend.workdir.pushState(workspace, scratchFile('old.tfstate', old.state.text));
    backend.remember(workspace, true);
  } else if (present.lineage !== old.state.lineage || present.serial < old.state.serial) {
    log.warn(`"${name}" already has a state in the backend, so ${old.key} in migrated_from_storage is left as it is.`);
    return;
  }
  await site.oldStorage?.markMoved(name, old);
  log.line(`Moved the state of "${name}" from ${old.key} into the backend.`);
}
