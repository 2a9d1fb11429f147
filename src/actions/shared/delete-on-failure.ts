import { log, orWarn } from '../../concourse/log.ts';
import type { Lease } from '../../environment/environment.ts';
import type { ApplyAttempt } from '../../model/plan.ts';
import type { State } from '../../model/state.ts';
import { effectsOf } from '../../model/summary.ts';
import type { PutSettings } from '../../options/put.ts';
import { interruption } from '../../runtime/interrupt.ts';
import { ApplyFailure, apply, begin } from '../../stages/apply/apply.ts';
import { gate } from '../../stages/gate.ts';
import { runEnginePlan, showPlan } from '../../stages/plan/engine-plan.ts';
import type { Checkout } from '../../stages/prepare/checkout.ts';
import { recordDestroyed } from '../../stages/record.ts';

/** The apply stage. With `delete_on_failure`, a failure destroys the environment if it held nothing before. */
export async function applyOrCleanUp(
  attempt: ApplyAttempt,
  checkout: Checkout,
  before: State | undefined,
  put: PutSettings,
  lease: Lease,
): Promise<void> {
  try {
    await apply(attempt, checkout, before, lease);
  } catch (error) {
    const { intent, effects } = attempt.plan;
    if (!put.deleteOnFailure || !(error instanceof ApplyFailure) || intent !== 'apply' || interruption.aborted)
      throw error;
    const leave = (why: string): void =>
      log.warn(`delete_on_failure leaves "${lease.environment.name}" as it is, because ${why}.`);
    if (before?.holdsResources) leave('it held resources before this put');
    else if (effects.counts.import > 0) leave('it imports resources that existed before');
    else {
      const warning = `delete_on_failure could not clean up "${lease.environment.name}"`;
      await orWarn(warning, () => cleanUp(checkout, put, lease));
    }
    throw error;
  }
}

async function cleanUp(checkout: Checkout, put: PutSettings, lease: Lease): Promise<void> {
  const state = await lease.environment.state();
  const planned = await runEnginePlan(checkout, state, { destroy: true });
  const { json, jsonFile } = await showPlan(checkout, planned);
  const plan = { intent: 'destroy', effects: effectsOf(json), file: planned.file, json: async () => jsonFile } as const;
  const cleared = await gate(plan, put, lease.environment);
  const attempt = await begin(cleared, lease);
  await apply(attempt, checkout, state, lease);
  await recordDestroyed(attempt.id, await lease.environment.state(), 'none', lease);
  log.line(`delete_on_failure has destroyed "${lease.environment.name}".`);
}
