import type { Response } from '../concourse/request.ts';
import type { Environment } from '../environment/environment.ts';
import { addRun } from '../history/transitions.ts';
import type { PutSettings } from '../options/put.ts';
import { Failure } from '../runtime/failure.ts';
import { announce, reportRun } from '../stages/record.ts';

/** Frees the state lock with this id. It waits for the lease first, so it never frees the lock of a running put. */
export async function unlock(put: PutSettings, lockId: string, environment: Environment): Promise<Response> {
  const { name, workspace, backend } = environment;
  if (!(await environment.exists())) throw new Failure(`"${name}" has no workspace, so it has no lock to free.`);
  return environment.withLease(put, async (lease) => {
    await (await backend.bare()).cli.unlock(workspace, lockId);
    const { run, response } = await reportRun('unlock', { lock_id: lockId }, put.build, environment);
    await lease.release(addRun(run));
    return announce(`The state of "${name}" is unlocked.`, response);
  });
}
