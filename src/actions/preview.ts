import type { Response } from '../concourse/request.ts';
import type { Environment } from '../environment/environment.ts';
import type { Overlay } from '../inputs/overlay.ts';
import { assertNoOldPlan } from '../legacy/old-plans.ts';
import type { Effects } from '../model/summary.ts';
import type { FailOn } from '../options/actions.ts';
import type { PutSettings } from '../options/put.ts';
import { countsText } from '../render/headline.ts';
import { Failure } from '../runtime/failure.ts';
import { warnOfErroredState } from '../stages/apply/errored-state.ts';
import { predictGate } from '../stages/gate.ts';
import { makePlan } from '../stages/plan/plan.ts';
import { readBaseline } from '../stages/prepare/baseline.ts';
import { prepare } from '../stages/prepare/checkout.ts';
import { savedInputs } from '../stages/prepare/stored-inputs.ts';
import { storePlan } from '../stages/store.ts';
import { inputsIfMounted } from './shared/prepare.ts';

/** Makes a plan that can never be applied. Its report and JSON are stored, but neither the plan file nor the inputs. */
export async function preview(
  put: PutSettings,
  failOn: FailOn,
  environment: Environment,
  overlay: Overlay,
): Promise<Response> {
  const inputs = (await inputsIfMounted(put, environment, overlay)) ?? (await savedInputs(put, environment, overlay));
  await assertNoOldPlan(environment);
  const checkout = await prepare(inputs, put, environment, { createNothing: true });
  await warnOfErroredState(environment);
  const baseline = await readBaseline(environment);
  const plan = await makePlan(checkout, baseline, put, { intent: 'apply', lock: false });
  const response = await storePlan(plan, baseline, put, environment);
  predictGate(plan, put.guard);
  assertClean(failOn, plan.effects, environment.name);
  return response;
}

function assertClean(failOn: FailOn, effects: Effects, envName: string): void {
  const list = (items: readonly { action: string; address: string }[]): string =>
    items.map(({ action, address }) => `\n  ${action.padEnd(7)} ${address}`).join('');
  if (failOn === 'drift' && effects.drift.length > 0) {
    throw new Failure(
      `"${envName}" has drifted (fail_on: drift). Changed or deleted outside of the engine:${list(effects.drift)}`,
    );
  }
  if (failOn === 'changes' && effects.has_changes) {
    const outputs = effects.output_changes.map(({ name, action }) => ({ action, address: `output.${name}` }));
    throw new Failure(
      `"${envName}" is not up to date (fail_on: changes): ${countsText(effects)}.${list([...effects.changes, ...outputs])}`,
    );
  }
}
