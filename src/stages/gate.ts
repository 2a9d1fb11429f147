import { log } from '../concourse/log.ts';
import type { Environment } from '../environment/environment.ts';
import type { Rules } from '../gates/rule.ts';
import { evaluateGuard, type Verdict } from '../gates/verdict.ts';
import type { Cleared, Plan } from '../model/plan.ts';
import type { Finding, GuardVerdict } from '../model/review.ts';
import { Failure } from '../runtime/failure.ts';

/** Resolves to the plan as cleared, or fails with every rule that it breaks. */
export async function gate(plan: Plan, rules: Rules, { name }: Environment): Promise<Cleared> {
  return clearedBy(await evaluateGuard(plan, { ...rules, envName: name, applying: true }));
}

export function clearedBy({ findings, cleared }: Verdict): Cleared {
  logWarnings(findings);
  if (cleared) return cleared;
  const lifted = findings.some(
    ({ rule, severity }) => severity === 'refuse' && !['policy', 'approvals', 'recheck'].includes(rule),
  );
  throw new Failure(
    `The guard refuses this plan, and none of it was applied.\n${refusalsIn(findings)}` +
      (lifted ? "\nTo make an exception, give that rule another value under guard in this put's params." : ''),
  );
}

/** The verdict on a plan that is not being applied now. */
export function predictGate(plan: Plan, rules: Rules, { name }: Environment): Promise<GuardVerdict> {
  return evaluateGuard(plan, { ...rules, envName: name, applying: false });
}

export function logWarnings(findings: readonly Finding[]): void {
  for (const { severity, message } of findings) if (severity === 'warn') log.warn(`guard.${message}`);
}

export function refusalsIn(findings: readonly Finding[]): string {
  return findings.flatMap(({ severity, message }) => (severity === 'refuse' ? `  ${message}` : [])).join('\n');
}
