import { log } from '../concourse/log.ts';
import type { Response } from '../concourse/request.ts';
import type { Environment, Lease } from '../environment/environment.ts';
import { responseOf } from '../environment/fetch.ts';
import { removeSensitiveOutputs } from '../history/report.ts';
import { forgetEnvironment } from '../history/transitions.ts';
import { ifReadable, isEmpty } from '../model/state.ts';
import { effectsOf } from '../model/summary.ts';
import { Failure } from '../runtime/failure.ts';
import { announce } from '../stages/answer.ts';
import { apply } from '../stages/apply/apply.ts';
import { begin } from '../stages/attempt.ts';
import { gate } from '../stages/gate.ts';
import { makePlan } from '../stages/plan/plan.ts';
import type { Inputs, Put } from '../stages/prepare/inputs.ts';
import { inputsIfMounted, withoutConfiguration } from '../stages/prepare/mounted-inputs.ts';
import { confirmState, prepare } from '../stages/prepare/prepare.ts';
import { inputsToDestroy, savedInputs } from '../stages/prepare/stored-inputs.ts';
import { record } from '../stages/record.ts';
import { saveNewInputs } from '../stages/save-inputs.ts';

const DIRECTLY = { intent: 'destroy', plan: 'applied at once' } as const;

/** Plans a destroy and applies it, in one put. */
export async function destroyDirectly(put: Put, environment: Environment): Promise<Response> {
  const mounted = await inputsIfMounted(put, environment.name);
  return environment.withLease(put, (lease) => destroy(mounted, put, lease));
}

/** Without `mounted`, it uses the saved inputs. */
export async function destroy(mounted: Inputs | undefined, put: Put, lease: Lease): Promise<Response> {
  const { environment } = lease;
  const { unsaved } = await environment.history.current();
  if (!unsaved && (await ifReadable(environment.state().then(isEmpty)))) return destroyEmpty(mounted, put, lease);

  const prepared = await prepare(await inputsToDestroy(mounted, put, environment), put, environment, DIRECTLY);
  const plan = await makePlan(prepared, { intent: 'destroy', pack: prepared.journal.inputs ? undefined : 'inputs' });
  const cleared = await gate(plan, put, environment);
  const attempt = await begin(cleared, prepared, lease, { inputs: (await saveNewInputs(plan, prepared))?.ref });
  await apply(attempt);
  return record(attempt);
}

/** An environment whose state is empty or gone needs no plan. The engine must agree, in the root module if there is one. */
async function destroyEmpty(mounted: Inputs | undefined, put: Put, lease: Lease): Promise<Response> {
  const { environment } = lease;
  const { name, history, workspace } = environment;
  const { latest, inputs: saved } = await history.current();
  const inputs = mounted ?? (saved ? await savedInputs(put, environment) : withoutConfiguration(put));
  const prepared = await prepare(inputs, put, environment, DIRECTLY);
  const state = await confirmState(prepared);
  if (!isEmpty(state)) throw new Failure(`"${name}" has gained resources since this put began. Nothing was changed.`);

  const previous = (!state || workspace === 'default') && latest?.destroyed && (await responseOf(environment, latest));
  if (previous) {
    // A destroy that was killed may have left objects that hold variables.
    await lease.release(forgetEnvironment());
    history.dropOrphansBefore(lease.id);
    await removeSensitiveOutputs(history);
    return announce(`"${name}" is already destroyed.`, previous);
  }
  log.line(`"${name}" holds no resources, so there is nothing to destroy.`);
  const cleared = await gate({ intent: 'destroy', effects: effectsOf(undefined) }, put, environment);
  return record(await begin(cleared, prepared, lease));
}
