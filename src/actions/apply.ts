import type { Response } from '../concourse/request.ts';
import type { Environment } from '../environment/environment.ts';
import { forgetInputs } from '../history/transitions.ts';
import type { Overlay } from '../inputs/overlay.ts';
import type { PutSettings } from '../options/put.ts';
import { begin } from '../stages/apply/apply.ts';
import { gate } from '../stages/gate.ts';
import { makePlan } from '../stages/plan/plan.ts';
import { mountedInputs, requireSource } from '../stages/prepare/mounted-inputs.ts';
import { assertCanLogIn, provision } from '../stages/provision.ts';
import { record } from '../stages/record.ts';
import { storeInputs } from '../stages/store.ts';
import { applyOrCleanUp } from './shared/delete-on-failure.ts';
import { prepareToChange } from './shared/prepare.ts';
import { reprovisionTainted, taintedToReprovision } from './shared/tainted.ts';

/** Plans and applies in one put, with no review in between. */
export async function applyDirectly(put: PutSettings, environment: Environment, overlay: Overlay): Promise<Response> {
  const inputs = await mountedInputs(put, requireSource(put), environment.name, overlay);
  await assertCanLogIn(put, inputs.provisioning);
  return environment.withLease(put, async (lease) => {
    const [checkout, found] = await prepareToChange(inputs, put, environment);
    const reprovisioned = taintedToReprovision(checkout, found.state);
    const baseline = await reprovisionTainted(reprovisioned, checkout, found, put, lease);
    const plan = await makePlan(checkout, baseline, put, {
      intent: 'apply',
      pack: 'inputs',
      appliedBy: put,
      reprovisioned,
    });
    const cleared = gate(plan, put.guard);
    const saved = await storeInputs(plan, environment);
    const attempt = await begin(cleared, lease, saved);
    if (!saved) await lease.update(forgetInputs());
    await applyOrCleanUp(attempt, checkout, baseline.state, put, lease);
    const provisioned = await provision(attempt, checkout, put, lease);
    return record(attempt, provisioned, lease);
  });
}
