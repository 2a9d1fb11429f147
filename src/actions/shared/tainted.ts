// A plan replaces a tainted instance. If `reprovision` names it, its provisioners run first, and untaint it.

import { log } from '../../concourse/log.ts';
import type { Lease } from '../../environment/environment.ts';
import { finishAttempt } from '../../history/transitions.ts';
import { addressesOf, parsePattern } from '../../model/address.ts';
import { effectsOf, withProvisioning } from '../../model/summary.ts';
import { reprovision } from '../../provision/provisioners/reprovision.ts';
import { withProvisioners } from '../../provision/provisioners/select.ts';
import { withoutTaints } from '../../provision/provisioners/twins.ts';
import { Failure } from '../../runtime/failure.ts';
import { begin, recordFailure } from '../../stages/attempt.ts';
import { gate } from '../../stages/gate.ts';
import { trialPlan } from '../../stages/plan/engine-plan.ts';
import { maskedCommit } from '../../stages/plan/plan.ts';
import { assertScopeMatches, scopeOf } from '../../stages/plan/scope.ts';
import { confirmState, type Prepared, readState, requireWorkdir } from '../../stages/prepare/prepare.ts';

/** The tainted instances that `reprovision` names and that have provisioners. */
export function taintedToReprovision({ inputs, state, declared }: Prepared): string[] {
  const patterns = inputs.provisioning.reprovision.map((text) => parsePattern(text).instances);
  const named = addressesOf(
    state?.instances.filter(({ address, tainted }) => tainted && patterns.some((pattern) => pattern.test(address))),
  );
  return named.length > 0 ? withProvisioners(named, declared.resources) : [];
}

/** Resolves to `prepared` with the state and the journal that this leaves. */
export async function reprovisionTainted(
  addresses: readonly string[],
  prepared: Prepared,
  lease: Lease,
): Promise<Prepared> {
  const { put, inputs, environment } = prepared;
  const before = addresses.length > 0 && (await confirmState(prepared));
  if (!before) return prepared;
  const workdir = requireWorkdir(prepared);
  // A put that the guard will refuse must run nothing. So first judge the plan as it will be without these taints.
  log.heading('Checking the plan before the provisioners of tainted instances run');
  const { json, jsonFile } = await workdir.onCopyOf(withoutTaints(before.text, addresses), (copy) =>
    trialPlan({ ...prepared, workdir: copy }, scopeOf(prepared)),
  );
  assertScopeMatches(prepared, json);
  const trial = effectsOf(json, { refreshOnly: put.scope.refreshOnly });
  const effects = withProvisioning(trial, { ...trial.provisioning, reprovision: addresses });
  const plan = { intent: 'apply', effects, json: async () => jsonFile, source: maskedCommit(inputs.commit) } as const;
  const cleared = await gate({ ...plan, engineVersion: json.terraform_version }, put, environment);

  const attempt = await begin(cleared, prepared, lease, { intent: 'provision' });
  try {
    await reprovision(cleared, workdir, before);
  } catch (error) {
    await recordFailure(attempt, { applied: false });
    throw error;
  }
  const state = await readState(prepared);
  // Untainting has changed the state, so this put needs a new version even if its plan is empty.
  await lease.update(finishAttempt(attempt.id, state, 'none'));
  return { ...prepared, state, journal: await environment.history.current() };
}

export function assertNoneTainted(prepared: Prepared): void {
  const tainted = taintedToReprovision(prepared);
  if (tainted.length === 0) return;
  throw new Failure(
    `reprovision names tainted instances, which a plan would replace: ${tainted.join(', ')}. plan_only changes ` +
      'nothing, so it cannot untaint them. Run a put with "action: provision" and this reprovision first.',
  );
}
