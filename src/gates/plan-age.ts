import type { Finding } from '../model/review.ts';
import { ageOf, formatDuration, parseDuration } from '../runtime/duration.ts';
import { type Rule, refusal } from './rule.ts';

/** Only a stored plan that has yet to be applied has an age. */
export const planAge: Rule = (
  { stored, applied },
  { guard: { min_plan_age: least, max_plan_age: most }, applying },
) => {
  if (!stored || applied) return [];
  const age = ageOf(stored.time);
  const findings: Finding[] = [];
  if (applying && least && age < parseDuration(least)) {
    const message = `min_plan_age ${least}: the plan is only ${formatDuration(age)} old. Is it the one that was reviewed?`;
    findings.push(refusal('min_plan_age', message));
  }
  if (most && age > parseDuration(most)) {
    findings.push(
      refusal('max_plan_age', `max_plan_age ${most}: the plan is ${formatDuration(age)} old. Run the plan job again.`),
    );
  }
  return findings;
};
