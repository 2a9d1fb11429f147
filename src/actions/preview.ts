import { log } from '../concourse/log.ts';
import type { Response } from '../concourse/request.ts';
import type { Environment } from '../environment/environment.ts';
import type { Overlay } from '../inputs/overlay.ts';
import { assertNoOldPlan } from '../legacy/old-plans.ts';
import type { FailOn } from '../options/actions.ts';
import type { PutSettings } from '../options/put.ts';
import { warnOfErroredState } from '../stages/apply/errored-state.ts';
import { predictGate } from '../stages/gate.ts';
import { makePlan } from '../stages/plan/plan.ts';
import { readBaseline } from '../stages/prepare/baseline.ts';
import { prepare } from '../stages/prepare/checkout.ts';
import { unmountedInput } from '../stages/prepare/mounted-inputs.ts';
import { savedInputs } from '../stages/prepare/stored-inputs.ts';
import { storePlan } from '../stages/store.ts';
import { assertCanTell, assertClean } from './shared/fail-on.ts';
import { inputsIfMounted } from './shared/prepare.ts';

/** Makes a plan that can never be applied. Its report and JSON are stored, but neither the plan file nor the inputs. */
export async function preview(
  put: PutSettings,
  failOn: FailOn,
  environment: Environment,
  overlay: Overlay,
): Promise<Response> {
  const unmounted = unmountedInput(put);
  assertCanTell(failOn, unmounted);
  const mounted = await inputsIfMounted(put, environment, overlay);
  const notes = mounted ? [] : [savedInputsNote(failOn === 'drift' ? undefined : unmounted)];
  if (unmounted && failOn !== 'drift') log.warn(notes.join());
  const inputs = mounted ?? (await savedInputs(put, environment, overlay));
  await assertNoOldPlan(environment);
  const checkout = await prepare(inputs, put, environment, { createNothing: true });
  await warnOfErroredState(environment);
  const baseline = await readBaseline(environment);
  const plan = await makePlan(checkout, baseline, put, { intent: 'apply', lock: false });
  const response = await storePlan(
    { ...plan, notes: [...notes, ...plan.notes], unmounted },
    baseline,
    put,
    environment,
  );
  predictGate(plan, put.guard);
  assertClean(failOn, plan.effects, environment.name);
  return response;
}

function savedInputsNote(unmounted: string | undefined): string {
  const note = 'This preview used the saved inputs of the last apply, so it shows no change to the configuration.';
  return unmounted
    ? `${note} The input "${unmounted}" was not mounted: add "inputs: [${unmounted}]" to the put.`
    : note;
}
