import { log, orWarn } from '../../concourse/log.ts';
import type { Lease } from '../../environment/environment.ts';
import type { ObjectRef } from '../../history/formats/current.ts';
import { beginAttempt, withdrawAttempt } from '../../history/transitions.ts';
import type { ApplyAttempt, Cleared } from '../../model/plan.ts';
import type { State } from '../../model/state.ts';
import { newId } from '../../model/version.ts';
import { statusText } from '../../render/plan-status.ts';
import { Failure } from '../../runtime/failure.ts';
import { interruption } from '../../runtime/interrupt.ts';
import { type Checkout, requireWorkdir } from '../prepare/checkout.ts';
import { recordFailure } from '../record.ts';
import { saveErroredState } from './errored-state.ts';

/** The engine's apply ran and failed, and the backend has the state that it left. */
export class ApplyFailure extends Failure {}

/** Notes in the journal that an attempt begins. `inputs` is the bundle that becomes the saved inputs. `intent` is for an attempt at only a part of the plan. */
export async function begin(
  plan: Cleared,
  lease: Lease,
  inputs?: ObjectRef,
  intent = plan.intent,
): Promise<ApplyAttempt> {
  interruption.throwIfAborted();
  const { source, components, approvedBy, stored } = plan;
  const planId = stored?.id;
  // A direct apply has just stored its own bundle, and shares that id.
  const id = inputs && !planId ? inputs.id : newId();
  const refused = await lease.update(
    beginAttempt({ id, intent, build: lease.build, inputs, source, components, approved_by: approvedBy }, planId),
  );
  if (refused) throw new Failure(statusText(String(planId), lease.environment.name, refused));
  return { id, plan };
}

/** Has the engine apply the plan. `before` is the state that it starts from. */
export async function apply(
  { id, plan }: ApplyAttempt,
  checkout: Checkout,
  before: State | undefined,
  lease: Lease,
): Promise<void> {
  if (!plan.file) return;
  log.heading(`Applying to "${lease.environment.name}"`);
  const result = await requireWorkdir(checkout).cli.apply(lease.environment.workspace, plan);
  if (result.kind === 'done') return;
  if (result.kind === 'refused') {
    await orWarn('Could not record that nothing was applied', () => lease.update(withdrawAttempt(id)));
    throw result.error;
  }
  const { erroredState: text, error } = result;
  if (text !== undefined) await saveErroredState({ id, text, before }, checkout, lease);
  await recordFailure(id, lease, { applied: false });
  // A backend that could not take the state is no reason for delete_on_failure to destroy what was built.
  throw text === undefined ? new ApplyFailure(error.message) : new Failure(error.message);
}
