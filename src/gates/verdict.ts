import type { Cleared, Plan } from '../model/plan.ts';
import type { Finding, GuardVerdict } from '../model/review.ts';
import { effectsOf, withProvisioning } from '../model/summary.ts';
import { secrets } from '../secrets/step.ts';
import { approvals, approvalsNeeded, countedApprovals } from './approvals.ts';
import { confirmLosses } from './confirm-losses.ts';
import { maxDestroy } from './max-destroy.ts';
import { planAge } from './plan-age.ts';
import { policy } from './policy.ts';
import { protect } from './protect.ts';
import { type Replanned, recheck } from './recheck.ts';
import type { Judge, Rule } from './rule.ts';
import { sameState } from './same-state.ts';

const RULES: readonly Rule[] = [sameState, protect, maxDestroy, planAge, approvals, policy, confirmLosses];

export interface Verdict extends GuardVerdict {
  /** Present only if the plan passes, and the judge is applying it. */
  readonly cleared?: Cleared;
}

/** Judges a plan by every rule. Only this file makes a `Cleared`. A stored plan does not yet have its file. */
export async function evaluateGuard(plan: Plan, judge: Judge): Promise<Verdict> {
  const provisioning = withProvisioning(effectsOf(undefined), plan.effects.provisioning);
  const left = plan.applied ? { ...plan, effects: provisioning, addresses: undefined, json: undefined } : plan;
  const found = (await Promise.all(RULES.map((rule) => rule(left, judge)))).flat();
  const findings = masked(found);
  if (findings.some(({ severity }) => severity === 'refuse')) return { verdict: 'refuse', findings };
  if (!judge.applying) return { verdict: 'pass', findings };
  const applier = approvalsNeeded(judge.guard) > 0 ? judge.build : undefined;
  const people = plan.stored ? countedApprovals(plan.stored, judge.guard, applier) : [];
  return {
    verdict: 'pass',
    findings,
    cleared: { ...plan, approvedBy: people.length > 0 ? people : undefined } as Cleared,
  };
}

/**
 * Gives a stored plan its file, without which it cannot be applied. `recheck` runs the plan's own code, so it is asked
 * only here, about a plan that the other rules have passed.
 */
export function evaluateRecheck(judged: Cleared, file: string | undefined, replanned: Replanned | undefined): Verdict {
  const findings = masked(replanned ? recheck(replanned) : []);
  if (findings.length > 0) return { verdict: 'refuse', findings };
  return { verdict: 'pass', findings, cleared: { ...judged, file } as Cleared };
}

function masked(findings: readonly Finding[]): Finding[] {
  return findings.map((finding) => ({ ...finding, message: secrets.mask(finding.message) }));
}
