import type { Environment } from '../../environment/environment.ts';
import type { WorkingDirectory } from '../../environment/working-directory.ts';
import type { Overlay } from '../../inputs/overlay.ts';
import { moveOldState } from '../../legacy/adopt.ts';
import { assertNoOldPlan } from '../../legacy/old-plans.ts';
import type { PutSettings } from '../../options/put.ts';
import { interruption } from '../../runtime/interrupt.ts';
import { restoreErroredState } from '../../stages/apply/errored-state.ts';
import { assertNothingLost, type Baseline, readBaseline } from '../../stages/prepare/baseline.ts';
import { type BackendAccess, type Checkout, prepare } from '../../stages/prepare/checkout.ts';
import type { Inputs } from '../../stages/prepare/inputs.ts';
import { mountedInputs, mountedSource } from '../../stages/prepare/mounted-inputs.ts';

/** The inputs of the put's own `terraform_source`, if it has one that is mounted. */
export async function inputsIfMounted(
  put: PutSettings,
  { name }: Environment,
  overlay: Overlay,
): Promise<Inputs | undefined> {
  const path = mountedSource(put);
  return path === undefined ? undefined : mountedInputs(put, path, name, overlay);
}

/** All that comes before a new plan that may be applied. */
export async function prepareToChange(
  inputs: Inputs,
  put: PutSettings,
  environment: Environment,
  access?: BackendAccess,
): Promise<[Checkout, Baseline]> {
  const [checkout, baseline] = await prepareToApply(inputs, put, environment, access);
  await assertNothingLost(inputs, environment, baseline);
  return [checkout, baseline];
}

/**
 * Initialises the engine, and brings the state and the journal up to date. `afterInit` can refuse before the engine
 * writes anything. It runs after a failed `init` too, with no directory, as it may know the cause.
 */
export async function prepareToApply(
  inputs: Inputs,
  put: PutSettings,
  environment: Environment,
  access?: BackendAccess,
  afterInit?: (workdir?: WorkingDirectory) => Promise<void>,
): Promise<[Checkout, Baseline]> {
  await assertNoOldPlan(environment);
  await moveOldState(environment, put);
  const checkout = await prepare(inputs, put, environment, access).catch(async (error) => {
    if (!interruption.aborted) await afterInit?.();
    throw error;
  });
  await afterInit?.(checkout.workdir);
  await restoreErroredState(checkout, environment, put);
  return [checkout, await readBaseline(environment)];
}
