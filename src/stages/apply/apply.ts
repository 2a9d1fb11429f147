import { log, orWarn } from '../../concourse/log.ts';
import type { Response } from '../../concourse/request.ts';
import type { Workplace } from '../../environment/working-directory.ts';
import { applyPlan } from '../../flow/apply.ts';
import type { Job } from '../../flow/job.ts';
import { enforceGuard } from '../../gates/verdict.ts';
import type { BundleRef } from '../../history/journal.ts';
import type { Turn } from '../../history/lease.ts';
import { beginChange, failChange, markApplied, withdrawChange } from '../../history/transitions.ts';
import type { State } from '../../model/state.ts';
import { type Effects, effectsOf } from '../../model/summary.ts';
import { newId } from '../../model/version.ts';
import type { Intent } from '../../options/put.ts';
import { Failure, messageOf } from '../../runtime/failure.ts';
import { interruption } from '../../runtime/interrupt.ts';
import { analyse, runPlan } from '../plan/engine-plan.ts';
import { provision } from '../provision.ts';
import { record, recordDestroyed } from '../record.ts';
import { secureState } from './errored-state.ts';

/** One attempt to change an environment. */
export interface Change {
  readonly id: string;
  readonly intent: Intent;
  readonly effects: Effects;
  readonly engineVersion: string;
  /** The stored plan that it carries out, if any. */
  readonly plan?: { readonly id: string; readonly url: string | undefined };
  readonly inputs?: BundleRef;
}

/** The apply itself ran and failed, and the backend has the state that it left. */
class ApplyFailure extends Failure {}

/** The stages from the apply on, for a plan that the guard has passed. */
export async function carryOut(
  place: Workplace,
  turn: Turn,
  change: Change,
  planFile: string | undefined,
  before: State | undefined,
): Promise<Response> {
  await begin(place.job, turn, change);
  try {
    if (planFile) await runEngine(place, turn, change.id, planFile, before);
  } catch (error) {
    if (error instanceof ApplyFailure && change.intent === 'apply') await deleteOnFailure(place, turn, change, before);
    throw error;
  }
  return complete(place, turn, change);
}

export async function begin(
  { build }: Job,
  turn: Turn,
  { id, intent, inputs, plan }: Pick<Change, 'id' | 'intent' | 'inputs' | 'plan'>,
): Promise<void> {
  interruption.throwIfAborted();
  const time = new Date().toISOString();
  await turn.update((journal) =>
    beginChange(
      journal,
      { id, kind: 'change', intent, time, build, status: 'applying', objects: [], inputs },
      plan?.id,
    ),
  );
}

/** What follows the engine's part. If it fails, a repeat of a stored plan starts again from here. */
export async function complete(place: Workplace, turn: Turn, change: Change): Promise<Response> {
  let provisioned: boolean | undefined;
  try {
    provisioned = await provision(place, turn, change.id, change.effects);
    return await record(place, turn, change, provisioned);
  } catch (error) {
    await recordFailure(place, turn, change.id, true);
    if (provisioned === undefined) throw error;
    throw new Failure(
      `The ${change.intent} succeeded, but could not be recorded. Run this job again.\n${messageOf(error)}`,
    );
  }
}

export async function recordFailure(place: Workplace, turn: Turn, id: string, engineDone: boolean): Promise<void> {
  const state = await place.state().catch(() => 'unknown' as const);
  await orWarn('Could not record the failure', () =>
    turn.update((journal) => {
      if (engineDone) markApplied(journal, id);
      failChange(journal, id, state);
    }),
  );
}

async function runEngine(
  place: Workplace,
  turn: Turn,
  id: string,
  planFile: string,
  before: State | undefined,
): Promise<void> {
  const applied = await applyPlan(place, planFile);
  if (applied.outcome === 'done') return;
  if (applied.outcome === 'refused') {
    await orWarn('Could not record that nothing was applied', () =>
      turn.update((journal) => withdrawChange(journal, id)),
    );
    throw applied.error;
  }
  const { unsavedState, error } = applied;
  if (unsavedState !== undefined) await secureState(place, turn, id, unsavedState, before);
  await recordFailure(place, turn, id, false);
  // A backend that could not take the state is no reason to destroy what was built.
  throw unsavedState === undefined ? new ApplyFailure(messageOf(error)) : error;
}

async function deleteOnFailure(place: Workplace, turn: Turn, failed: Change, before: State | undefined): Promise<void> {
  const { put, env } = place.job;
  if (!put.deleteOnFailure || interruption.aborted) return;
  if (before?.holdsResources || failed.effects.counts.import > 0) {
    const why = before?.holdsResources
      ? 'it held resources before this put'
      : 'it imports resources that existed before';
    return log.warn(`delete_on_failure leaves "${env.name}" as it is, because ${why}.`);
  }
  await orWarn(`delete_on_failure could not clean up "${env.name}"`, async () => {
    const state = await place.state();
    const planned = await runPlan(place, 'destroy', { targets: [], replace: [], refreshOnly: false }, state);
    enforceGuard(put.guard, { effects: effectsOf((await analyse(place, planned)).json), addresses: undefined });
    const id = newId();
    await begin(place.job, turn, { id, intent: 'destroy' });
    await runEngine(place, turn, id, planned.file, state);
    await recordDestroyed(place.job, turn, id, await place.state(), undefined, place.workdir);
    log.line(`delete_on_failure has destroyed "${env.name}".`);
  });
}
