import type { Cleared, Plan } from '../model/plan.ts';
import type { Finding, GuardVerdict } from '../model/review.ts';
import { effectsOf, withProvisioning } from '../model/summary.ts';
import { mask } from '../secrets/mask.ts';
import { approvals, approvalsNeeded, countedApprovals } from './approvals.ts';
import { maxDestroy } from './max-destroy.ts';
import { planAge } from './plan-age.ts';
import { policy } from './policy.ts';
import { protect } from './protect.ts';
import { recheck } from './recheck.ts';
import type { Judge, Rule } from './rule.ts';

const RULES: readonly Rule[] = [protect, maxDestroy, planAge, approvals, policy];
/** These run the plan's own code, so they are asked only about a plan that the others have passed. */
const LAST_RULES: readonly Rule[] = [recheck];

export interface Verdict extends GuardVerdict {
  /** Present only if the plan passes, and the judge is applying it. */
  readonly cleared?: Cleared;
}

/** Judges a plan by every rule. This is the only place that makes a `Cleared`. */
export async function evaluateGuard(plan: Plan, judge: Judge): Promise<Verdict> {
  const provisioning = withProvisioning(effectsOf(undefined), plan.effects.provisioning);
  const left = plan.applied ? { ...plan, effects: provisioning, addresses: undefined, json: undefined } : plan;
  const findings: Finding[] = [];
  for (const rules of [RULES, LAST_RULES]) {
    const found = (await Promise.all(rules.map((rule) => rule(left, judge)))).flat();
    for (const finding of found) findings.push({ ...finding, message: mask(finding.message) });
    if (findings.some(({ severity }) => severity === 'refuse')) return { verdict: 'refuse', findings };
  }
  if (!judge.applying) return { verdict: 'pass', findings };
  const applier = approvalsNeeded(judge.guard) > 0 ? judge.build : undefined;
  const people = plan.stored ? countedApprovals(plan.stored, judge.guard, applier) : [];
  return {
    verdict: 'pass',
    findings,
    cleared: { ...plan, approvedBy: people.length > 0 ? people : undefined } as Cleared,
  };
}
