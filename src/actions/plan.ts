import type { Response } from '../concourse/request.ts';
import type { Environment } from '../environment/environment.ts';
import type { Overlay } from '../inputs/overlay.ts';
import { startFingerprint } from '../legacy/plan-run.ts';
import type { Intent } from '../model/summary.ts';
import type { PutSettings } from '../options/put.ts';
import { predictGate } from '../stages/gate.ts';
import { assertStorable } from '../stages/plan/pack.ts';
import { makePlan } from '../stages/plan/plan.ts';
import { inputsToDestroy, inputsToProvision } from '../stages/prepare/choose-inputs.ts';
import { mountedSource, requireSource } from '../stages/prepare/mounted-inputs.ts';
import { storePlan } from '../stages/store.ts';
import { inputsIfMounted, prepareToChange } from './shared/prepare.ts';
import { assertNoneTainted } from './shared/tainted.ts';

/** `plan_only`: stores an apply, a destroy or a provision for review. It takes no lease, so plans can run side by side. */
export async function planOnly(
  put: PutSettings,
  intent: Intent,
  environment: Environment,
  overlay: Overlay,
): Promise<Response> {
  const source = intent === 'apply' ? requireSource(put) : mountedSource(put);
  if (source !== undefined) assertStorable(put, source);
  const fingerprint = source === undefined ? undefined : await startFingerprint(put.dir, source);
  const mounted = await inputsIfMounted(put, environment, overlay);
  const inputs = await (intent === 'destroy' ? inputsToDestroy : inputsToProvision)(mounted, put, environment, overlay);
  const [checkout, baseline] = await prepareToChange(inputs, put, environment, { credentialsApart: true });
  if (intent === 'apply') assertNoneTainted(checkout, baseline.state);
  const plan = await makePlan(checkout, baseline, put, { intent, pack: 'inputs and plan' });
  const response = await storePlan(plan, baseline, put, environment, await fingerprint?.(checkout));
  predictGate(plan, put.guard);
  return response;
}
