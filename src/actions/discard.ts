import type { Response } from '../concourse/request.ts';
import { fetchReport } from '../environment/fetch.ts';
import type { Job } from '../flow/job.ts';
import type { Journal, Run } from '../history/journal.ts';
import { findRun } from '../history/transitions.ts';
import type { Version } from '../model/version.ts';
import { Failure } from '../runtime/failure.ts';
import { announce, recordAction } from '../stages/record.ts';

/** Withdraws a plan, so that it can never be applied. */
export async function discard(job: Job, version: Version): Promise<Response> {
  const { id } = await fetchReport(job.env, version);
  const withdraw = (journal: Journal): Run => {
    const plan = findRun(journal, id);
    if (!plan) throw new Failure(`Plan ${id} has expired, so there is nothing to discard.`);
    if (plan.applied_by) {
      throw new Failure(`Plan ${id} cannot be discarded: its apply has started, and its status is "${plan.status}".`);
    }
    return Object.assign(plan, { status: 'discarded' });
  };
  // Tried on a copy first, so that a refusal stores nothing.
  withdraw(await job.env.history.current());
  return announce(`Plan ${id} is discarded.`, await recordAction(job, 'discard', { plan_id: id }, withdraw));
}
