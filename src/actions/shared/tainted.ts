// A plan replaces a tainted instance. If `reprovision` names it, its provisioners run first, and untaint it.

import { log } from '../../concourse/log.ts';
import type { Lease } from '../../environment/environment.ts';
import { finishAttempt } from '../../history/transitions.ts';
import { addressesOf, parsePattern } from '../../model/address.ts';
import type { State } from '../../model/state.ts';
import { effectsOf, withProvisioning } from '../../model/summary.ts';
import type { PutSettings } from '../../options/put.ts';
import { reprovision } from '../../provision/provisioners/reprovision.ts';
import { withProvisioners } from '../../provision/provisioners/select.ts';
import { withoutTaints } from '../../provision/provisioners/twins.ts';
import { Failure } from '../../runtime/failure.ts';
import { begin } from '../../stages/apply/apply.ts';
import { gate } from '../../stages/gate.ts';
import { trialPlan } from '../../stages/plan/engine-plan.ts';
import { maskedCommit } from '../../stages/plan/plan.ts';
import { declaredResources } from '../../stages/plan/provisioning.ts';
import type { Baseline } from '../../stages/prepare/baseline.ts';
import { type Checkout, requireWorkdir } from '../../stages/prepare/checkout.ts';
import { recordFailure } from '../../stages/record.ts';

/** The tainted instances that `reprovision` names and that have provisioners. */
export function taintedToReprovision(checkout: Checkout, state: State | undefined): string[] {
  const patterns = checkout.provisioning.reprovision.map((text) => parsePattern(text).instances);
  const named = addressesOf(
    state?.instances.filter(({ address, tainted }) => tainted && patterns.some((pattern) => pattern.test(address))),
  );
  return named.length > 0 ? withProvisioners(named, declaredResources(checkout).resources) : [];
}

/** Resolves to the new baseline. */
export async function reprovisionTainted(
  addresses: readonly string[],
  checkout: Checkout,
  baseline: Baseline,
  put: PutSettings,
  lease: Lease,
): Promise<Baseline> {
  if (!baseline.state || addresses.length === 0) return baseline;
  const workdir = requireWorkdir(checkout);
  // A put that the guard will refuse must run nothing. So first judge the plan as it will be without these taints.
  log.heading('Checking the plan before the provisioners of tainted instances run');
  const { json, jsonFile } = await workdir.onCopyOf(withoutTaints(baseline.state.text, addresses), () =>
    trialPlan(checkout, baseline.state, put.scope),
  );
  const trial = effectsOf(json, { refreshOnly: put.scope.refreshOnly });
  const effects = withProvisioning(trial, { ...trial.provisioning, reprovision: addresses });
  const plan = { intent: 'apply', effects, json: async () => jsonFile, source: maskedCommit(checkout.commit) } as const;
  const cleared = await gate(plan, put, lease.environment);

  const { id } = await begin(cleared, lease, undefined, 'provision');
  try {
    await reprovision(cleared, workdir, baseline.state);
  } catch (error) {
    await recordFailure(id, lease, { applied: false });
    throw error;
  }
  const state = await lease.environment.state();
  // Untainting has changed the state, so this put needs a new version even if its plan is empty.
  await lease.update(finishAttempt(id, state, 'none'));
  return { state, journal: await lease.environment.history.current() };
}

export function assertNoneTainted(checkout: Checkout, state: State | undefined): void {
  const tainted = taintedToReprovision(checkout, state);
  if (tainted.length === 0) return;
  throw new Failure(
    `reprovision names tainted instances, which a plan would replace: ${tainted.join(', ')}. plan_only changes ` +
      'nothing, so it cannot untaint them. Run a put with "action: provision" and this reprovision first.',
  );
}
