import type { Cleared, Plan } from '../model/plan.ts';
import { effectsOf, withProvisioning } from '../model/summary.ts';
import type { Guard } from '../options/schema.ts';
import { maxDestroy } from './max-destroy.ts';
import { planAge } from './plan-age.ts';
import { protect } from './protect.ts';
import type { Finding, Rule } from './rule.ts';

const RULES: readonly Rule[] = [protect, maxDestroy, planAge];

export interface Verdict {
  readonly findings: readonly Finding[];
  /** Absent if a rule refuses the plan. */
  readonly cleared?: Cleared;
}

/** Judges a plan by every rule. This is the only place that makes a `Cleared`. */
export function evaluateGuard(plan: Plan, guard: Guard): Verdict {
  const left: Plan = plan.applied
    ? { intent: 'provision', effects: withProvisioning(effectsOf(undefined), plan.effects.provisioning) }
    : plan;
  const findings = RULES.flatMap((rule) => rule(left, guard));
  return findings.some(({ severity }) => severity === 'refuse') ? { findings } : { findings, cleared: plan as Cleared };
}
