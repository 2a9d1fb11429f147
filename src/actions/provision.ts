import type { Response } from '../concourse/request.ts';
import type { Environment } from '../environment/environment.ts';
import type { Overlay } from '../inputs/overlay.ts';
import type { PutSettings } from '../options/put.ts';
import { begin } from '../stages/apply/apply.ts';
import { gate } from '../stages/gate.ts';
import { makePlan } from '../stages/plan/plan.ts';
import { inputsToProvision } from '../stages/prepare/choose-inputs.ts';
import { assertCanLogIn, provision } from '../stages/provision.ts';
import { record } from '../stages/record.ts';
import { inputsIfMounted, prepareToChange } from './shared/prepare.ts';

/** Runs provisioners and tasks, and applies nothing. */
export async function provisionDirectly(
  put: PutSettings,
  environment: Environment,
  overlay: Overlay,
): Promise<Response> {
  const mounted = await inputsIfMounted(put, environment, overlay);
  await assertCanLogIn(put, put.provisioning);
  return environment.withLease(put, async (lease) => {
    const inputs = await inputsToProvision(mounted, put, environment, overlay);
    const [checkout, baseline] = await prepareToChange(inputs, put, environment);
    const plan = await makePlan(checkout, baseline, put, { intent: 'provision', appliedBy: put });
    const attempt = await begin(await gate(plan, put, environment), lease);
    const provisioned = await provision(attempt, checkout, put, lease);
    return record(attempt, provisioned, lease);
  });
}
