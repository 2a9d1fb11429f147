import { log } from '../concourse/log.ts';
import type { Finding } from '../gates/rule.ts';
import { evaluateGuard } from '../gates/verdict.ts';
import type { Cleared, Plan } from '../model/plan.ts';
import type { Guard } from '../options/schema.ts';
import { Failure } from '../runtime/failure.ts';

/** Returns the plan as cleared, or fails with every rule that it breaks. */
export function gate(plan: Plan, guard: Guard): Cleared {
  const { findings, cleared } = evaluateGuard(plan, guard);
  logWarnings(findings);
  if (cleared) return cleared;
  throw new Failure(
    `The guard refuses this plan, and none of it was applied.\n${refusals(findings)}\n` +
      "To make an exception, give that rule another value under guard in this put's params.",
  );
}

/** For a plan that is not being applied now: warns if the guard would refuse it. */
export function predictGate(plan: Plan, guard: Guard): void {
  const { findings, cleared } = evaluateGuard(plan, guard);
  logWarnings(findings);
  if (!cleared) log.warn(`With the guard as it is, this plan will be refused.\n${refusals(findings)}`);
}

function logWarnings(findings: readonly Finding[]): void {
  for (const { severity, message } of findings) if (severity === 'warn') log.warn(`guard.${message}`);
}

function refusals(findings: readonly Finding[]): string {
  return findings.flatMap(({ severity, message }) => (severity === 'refuse' ? `  ${message}` : [])).join('\n');
}
