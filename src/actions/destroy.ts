import { log } from '../concourse/log.ts';
import type { Response } from '../concourse/request.ts';
import type { Environment, Lease } from '../environment/environment.ts';
import { responseOf } from '../environment/fetch.ts';
import { forgetEnvironment } from '../history/transitions.ts';
import type { Overlay } from '../inputs/overlay.ts';
import { ifReadable } from '../model/state.ts';
import { effectsOf } from '../model/summary.ts';
import type { PutSettings } from '../options/put.ts';
import { apply, begin } from '../stages/apply/apply.ts';
import { gate } from '../stages/gate.ts';
import { makePlan } from '../stages/plan/plan.ts';
import { inputsToDestroy } from '../stages/prepare/choose-inputs.ts';
import type { Inputs } from '../stages/prepare/inputs.ts';
import { announce, record } from '../stages/record.ts';
import { storeInputs } from '../stages/store.ts';
import { inputsIfMounted, prepareToChange } from './shared/prepare.ts';

/** Plans a destroy and applies it, in one put. */
export async function destroyDirectly(put: PutSettings, environment: Environment, overlay: Overlay): Promise<Response> {
  const mounted = await inputsIfMounted(put, environment, overlay);
  return environment.withLease(put, (lease) => destroy(mounted, put, overlay, lease));
}

/** Without `mounted`, it uses the saved inputs. */
export async function destroy(
  mounted: Inputs | undefined,
  put: PutSettings,
  overlay: Overlay,
  lease: Lease,
): Promise<Response> {
  const { environment } = lease;
  const nothingLeft = await destroyEmpty(put, lease);
  if (nothingLeft) return nothingLeft;

  const inputs = await inputsToDestroy(mounted, put, environment, overlay);
  const [checkout, baseline] = await prepareToChange(inputs, put, environment);
  const pack = baseline.journal.inputs ? undefined : 'inputs';
  const plan = await makePlan(checkout, baseline, put, { intent: 'destroy', pack });
  const cleared = await gate(plan, put, environment);
  const attempt = await begin(cleared, lease, await storeInputs(plan, environment));
  await apply(attempt, checkout, baseline.state, lease);
  return record(attempt, false, lease);
}

/** An environment whose state is empty or gone needs no configuration to be destroyed. For any other, this does nothing. */
async function destroyEmpty(put: PutSettings, lease: Lease): Promise<Response | undefined> {
  const { environment } = lease;
  const { unsaved, latest } = await environment.history.current();
  const read = await ifReadable(environment.state().then((state) => ({ state })));
  if (unsaved || !read || read.state?.empty === false) return undefined;

  const gone = !read.state || environment.workspace === 'default';
  const previous = gone && latest?.destroyed && (await responseOf(environment, latest));
  if (previous) {
    // An older release, or a destroy that was killed, may have left objects that hold variables.
    await lease.release(forgetEnvironment());
    environment.history.dropOrphansBefore(lease.id);
    return announce(`"${environment.name}" is already destroyed.`, previous);
  }

  log.line(`"${environment.name}" holds no resources, so there is nothing to destroy.`);
  const cleared = await gate({ intent: 'destroy', effects: effectsOf(undefined) }, put, environment);
  return record(await begin(cleared, lease), false, lease);
}
