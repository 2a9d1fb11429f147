import { approvalsNeeded } from '../../gates/approvals.ts';
import { rulesOf } from '../../options/actions.ts';
import type { Guard } from '../../options/schema.ts';
import { optionsOf } from '../../options/validate.ts';
import { canonicalJson, dig } from '../../runtime/json.ts';
import { type LintMessage, putsOn, type Resource, type Resources, type Step } from '../pipeline.ts';

/** These rules let other people stop an apply, so a job should not override them for itself. */
const SHARED_RULES = ['policy', 'approvals', 'approvers', 'recheck'];

/** Warns of approvals that could never be given, and of jobs that override the source's guard. */
export function gateWarnings(resources: Resources, steps: readonly Step[]): LintMessage[] {
  return [...resources.values()].flatMap((resource) => {
    const puts = putsOn(resource.name, steps);
    return [...approversUnknown(resource, puts), ...puts.flatMap((put) => overrides(resource, put))];
  });
}

function approversUnknown({ name, source, seesStarter, path }: Resource, puts: readonly Step[]): LintMessage[] {
  const asksForNames = ({ params }: Step): boolean =>
    rulesOf(params).plan === 'approves' || approvalsNeeded({ ...guardOf(source), ...guardOf(params) }) !== 0;
  if (seesStarter || !puts.some(asksForNames)) return [];
  const message =
    `"${name}" takes approvals, and Concourse will not tell it who started a build. ` +
    'Add "expose_build_created_by: true" to the resource.';
  return [{ path, message }];
}

function overrides({ name, source }: Resource, put: Step): LintMessage[] {
  if (!rulesOf(put.params).changes) return [];
  const shared = guardOf(source);
  const own = guardOf(put.params);
  const inForce = (guard: Guard, rule: string): unknown =>
    rule === 'approvals' ? approvalsNeeded(guard) : dig(guard, [rule]);
  const differs = (rule: string): boolean =>
    canonicalJson(inForce(shared, rule)) !== canonicalJson(inForce({ ...shared, ...own }, rule));
  return SHARED_RULES.filter((rule) => inForce(shared, rule) && differs(rule)).map((rule) => ({
    path: [...put.path, 'params', 'guard', rule],
    message:
      `The job "${put.job}" overrides guard.${rule} of "${name}", so the rule in its source does not hold there. ` +
      'Remove it from the params, or change it in the source.',
  }));
}

function guardOf(options: unknown): Guard {
  return optionsOf(dig(options, ['guard']));
}
