import { readFileSync } from 'node:fs';
import { log } from '../../concourse/log.ts';
import type { PlanJson } from '../../model/plan-json.ts';
import type { State } from '../../model/state.ts';
import type { Summary } from '../../model/summary.ts';
import { parseJson } from '../../runtime/json.ts';
import type { Checkout } from '../prepare/checkout.ts';
import { trialPlan } from './engine-plan.ts';

/** For `guard.recheck`: plans again from a stored plan's files, with the scope and the imports that it had. */
export async function replan(
  checkout: Checkout,
  state: State | undefined,
  { action, scope }: Summary,
  reviewedJson: string,
): Promise<PlanJson> {
  const { resource_changes: changes = [] } = parseJson<PlanJson>(readFileSync(reviewedJson, 'utf8'));
  const imports = new Map(
    changes.flatMap(({ address, change }) => (change.importing?.id ? [[address, change.importing.id]] : [])),
  );
  const configuration = checkout.configuration && { ...checkout.configuration, imports };
  log.heading('Planning again, to see whether the reviewed plan still fits');
  const flags = {
    destroy: action === 'destroy',
    targets: scope?.targets,
    replace: scope?.replace,
    refreshOnly: scope?.refresh_only,
  };
  return (await trialPlan({ ...checkout, configuration }, state, flags)).json;
}
