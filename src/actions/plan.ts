import type { Response } from '../concourse/request.ts';
import type { Job } from '../flow/job.ts';
import type { Intent } from '../options/put.ts';
import { propose } from '../stages/plan/plan.ts';
import { openForPlan } from '../stages/prepare/checkout.ts';
import { mountedInputs } from '../stages/prepare/mounted-inputs.ts';
import { storePlan } from '../stages/store.ts';
import { refuseTainted } from './reprovision-tainted.ts';

/** `plan_only`: stores an apply, a destroy or a provision for review. Plans do not take turns. */
export async function plan(job: Job, intent: Intent): Promise<Response> {
  const opened = await openForPlan(job, intent, await mountedInputs(job));
  if (intent === 'apply') refuseTainted(opened);
  const proposal = await propose(opened, intent, { bundle: 'inputs and plan' });
  const { version, report } = await storePlan('plan', opened, proposal);
  return { version, metadata: report.metadata };
}
