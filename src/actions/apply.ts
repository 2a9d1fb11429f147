import type { Response } from '../concourse/request.ts';
import { inTurn, type Job } from '../flow/job.ts';
import { enforceGuard } from '../gates/verdict.ts';
import type { Turn } from '../history/lease.ts';
import { newId } from '../model/version.ts';
import type { Intent } from '../options/put.ts';
import { carryOut } from '../stages/apply/apply.ts';
import { propose } from '../stages/plan/plan.ts';
import { openForPlan } from '../stages/prepare/checkout.ts';
import { type Inputs, mountedInputs } from '../stages/prepare/mounted-inputs.ts';
import { destroyNothing } from './destroy.ts';
import { rescueTainted } from './reprovision-tainted.ts';

/** Applies, destroys or provisions in one put, with no review in between. */
export async function change(job: Job, intent: Intent): Promise<Response> {
  const mounted = await mountedInputs(job);
  return inTurn(job, (turn) => changeInTurn(job, turn, intent, mounted));
}

export async function changeInTurn(job: Job, turn: Turn, intent: Intent, mounted?: Inputs): Promise<Response> {
  const nothing = intent === 'destroy' && (await destroyNothing(job, turn));
  if (nothing) return nothing;

  const found = await openForPlan(job, intent, mounted, turn);
  const { opened, rescued } = intent === 'apply' ? await rescueTainted(found, turn) : { opened: found, rescued: [] };
  const saves = intent === 'apply' || (intent === 'destroy' && !opened.journal.inputs);
  const proposal = await propose(opened, intent, { bundle: saves ? 'inputs' : 'none', rescued });
  enforceGuard(job.put.guard, proposal);

  const id = newId();
  const { bundleFile, planFile } = proposal;
  const inputs = bundleFile
    ? { id, digest: await job.env.history.save({ id, kind: 'bundle' }, bundleFile) }
    : undefined;
  return carryOut(opened.place, turn, { ...proposal, id, inputs }, planFile, opened.state);
}
