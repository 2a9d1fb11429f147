import { log } from '../concourse/log.ts';
import type { Response } from '../concourse/request.ts';
import { EngineFailure } from '../engine/spawn.ts';
import { firstErrorIn } from '../engine/text/outcome.ts';
import type { Environment } from '../environment/environment.ts';
import { readCommit } from '../inputs/commit.ts';
import type { Overlay } from '../inputs/overlay.ts';
import { assertNoOldPlan } from '../legacy/old-plans.ts';
import type { Commit } from '../model/review.ts';
import { ifReadable } from '../model/state.ts';
import { effectsOf } from '../model/summary.ts';
import type { PreviewOptions } from '../options/actions.ts';
import type { PutSettings } from '../options/put.ts';
import { Failure, ParseFailure } from '../runtime/failure.ts';
import { interruption } from '../runtime/interrupt.ts';
import { mask } from '../secrets/mask.ts';
import { warnOfErroredState } from '../stages/apply/errored-state.ts';
import { predictGate } from '../stages/gate.ts';
import { makePlan, maskedCommit, type NewPlan } from '../stages/plan/plan.ts';
import { type Baseline, readBaseline } from '../stages/prepare/baseline.ts';
import { prepare } from '../stages/prepare/checkout.ts';
import { mountedSource, placeRoot, unmountedInput } from '../stages/prepare/mounted-inputs.ts';
import { savedInputs } from '../stages/prepare/stored-inputs.ts';
import { storePlan } from '../stages/store.ts';
import { assertCanTell, assertClean } from './shared/fail-on.ts';
import { inputsIfMounted } from './shared/prepare.ts';

/** Makes a plan that can never be applied. Its report and JSON are stored, but neither the plan file nor the inputs. */
export async function preview(
  put: PutSettings,
  { failOn, reportErrors }: PreviewOptions,
  environment: Environment,
  overlay: Overlay,
): Promise<Response> {
  const [source, unmounted] = [mountedSource(put), unmountedInput(put)];
  assertCanTell(failOn, unmounted);
  const notes = source ? [] : [savedInputsNote(failOn === 'drift' ? undefined : unmounted)];
  if (unmounted && failOn !== 'drift') log.warn(notes.join());
  await assertNoOldPlan(environment);

  const planning = async (): Promise<[NewPlan, Baseline]> => {
    const inputs = (await inputsIfMounted(put, environment, overlay)) ?? (await savedInputs(put, environment, overlay));
    const checkout = await prepare(inputs, put, environment, { createNothing: true });
    await warnOfErroredState(environment);
    const baseline = await readBaseline(environment);
    return [await makePlan(checkout, baseline, put, { intent: 'apply', lock: false }), baseline];
  };
  const [plan, baseline] = await planning().catch(async (error): Promise<[NewPlan, Baseline]> => {
    if (!reportErrors || interruption.aborted || !(error instanceof EngineFailure || error instanceof ParseFailure))
      throw error;
    // Without our own files, which would make the checkout look edited.
    overlay.undo();
    const commit = source === undefined ? undefined : await readCommit(put.dir, placeRoot(put.dir, source, overlay));
    const journal = await environment.history.current();
    return [failedPlan(error, commit), { journal, state: await ifReadable(environment.state()) }];
  });
  const verdict = plan.error === undefined ? await predictGate(plan, put, environment) : undefined;
  const response = await storePlan(
    { ...plan, notes: [...notes, ...plan.notes], unmounted },
    verdict,
    baseline,
    put,
    environment,
  );
  if (failOn && plan.error) throw new Failure(`"fail_on: ${failOn}" cannot be checked, because the plan failed.`);
  assertClean(failOn, plan.effects, environment.name);
  return response;
}

/** It counts as having changes, so that no script takes it for a clean plan. */
function failedPlan(error: Failure, commit: Commit | undefined): NewPlan {
  const text = mask((error instanceof EngineFailure && error.errors) || error.message);
  return {
    ...{ intent: 'apply', effects: { ...effectsOf(undefined), has_changes: true }, source: maskedCommit(commit) },
    ...{ engineVersion: '', text, provisioningText: '', notes: [] },
    error: (firstErrorIn(text) ?? text).replace(/\s+/g, ' ').slice(0, 500),
  };
}

function savedInputsNote(unmounted: string | undefined): string {
  const note = 'This preview used the saved inputs of the last apply, so it shows no change to the configuration.';
  return unmounted
    ? `${note} The input "${unmounted}" was not mounted: add "inputs: [${unmounted}]" to the put.`
    : note;
}
