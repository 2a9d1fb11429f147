import type { Response } from '../concourse/request.ts';
import { inTurn, type Job } from '../flow/job.ts';
import { Failure } from '../runtime/failure.ts';
import { announce, recordAction } from '../stages/record.ts';

/** Frees the state lock with the given id. It waits its turn, so it never frees the lock of a put that is still running. */
export async function unlock(job: Job, lockId: string): Promise<Response> {
  const { env } = job;
  if (!(await env.exists())) throw new Failure(`"${env.name}" has no workspace, so it has no lock to free.`);
  return inTurn(job, async () => {
    const { workdir } = await env.site.backendDir();
    await workdir.run(env.workspace, ['force-unlock', '-force', lockId]);
    return announce(`The state of "${env.name}" is unlocked.`, await recordAction(job, 'unlock', { lock_id: lockId }));
  });
}
