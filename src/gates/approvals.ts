import type { Build } from '../model/build.ts';
import type { StoredPlan } from '../model/plan.ts';
import type { Guard } from '../options/schema.ts';
import { type Rule, refusal, warning } from './rule.ts';

export const approvals: Rule = ({ effects, stored }, { guard, build, applying }) => {
  const needed = approvalsNeeded(guard);
  if (needed === 0 || !effects.has_changes) return [];
  const among = guard.approvers ? `, from among ${guard.approvers.join(', ')}` : '';
  if (!stored) {
    const remedy = 'Add "plan_only: true", and apply that plan with "plan".';
    const people = needed === 1 ? 'one person' : `${needed} people`;
    return applying
      ? [refusal('approvals', `approvals ${needed}: only a stored plan can be approved. ${remedy}`)]
      : [warning('approvals', `approvals ${needed}: an apply needs the approval of ${people}${among}.`)];
  }
  const counted = countedApprovals(stored, guard, applying ? build : undefined);
  if (counted.length >= needed) return [];
  const who = counted.length > 0 ? `approved by ${counted.join(', ')}` : 'nobody has approved this plan';
  const message = `approvals ${needed}: ${who}, and ${needed - counted.length} more must${among}.`;
  if (!applying) return [warning('approvals', message)];
  return [refusal('approvals', `${message} ${whyNotCounted(build.by, stored, guard) ?? ''}`.trim())];
};

export function approvalsNeeded({ approvals, approvers }: Guard): number {
  return approvals ?? (approvers ? 1 : 0);
}

/** The people whose approval counts, each once. Starting the build that applies the plan is an approval too. */
export function countedApprovals(plan: StoredPlan, guard: Guard, applying?: Build): string[] {
  const people = [...plan.approvals, ...(applying?.by ? [applying.by] : [])];
  const counted = people.filter((person) => !whyNotCounted(person, plan, guard));
  return counted.filter((person, index) => counted.findIndex((other) => isSamePerson(person, other)) === index);
}

export function whyNotCounted(person: string | undefined, plan: StoredPlan, { approvers }: Guard): string | undefined {
  if (!person) {
    return 'Concourse has not said who started this build: the resource needs "expose_build_created_by: true", and a person must start the job.';
  }
  if (isSamePerson(person, plan.build.by)) return `${person} started the plan, and so cannot approve it.`;
  return approvers && !approvers.includes(person) ? `${person} is not among guard.approvers.` : undefined;
}

/** Some identity providers ignore case, and nobody may count twice. */
function isSamePerson(a: string, b: string | undefined): boolean {
  return a.toLowerCase() === b?.toLowerCase();
}
