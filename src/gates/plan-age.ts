import { ageOf, formatDuration, parseDuration } from '../runtime/duration.ts';
import type { Rule } from './rule.ts';

/** Only a stored plan has an age. */
export const planAge: Rule = ({ stored }, { min_plan_age: least, max_plan_age: most }) => {
  if (!stored) return [];
  const age = ageOf(stored.time);
  const messages = [
    least &&
      age < parseDuration(least) &&
      `min_plan_age ${least}: the plan is only ${formatDuration(age)} old. Is it the one that was reviewed?`,
    most &&
      age > parseDuration(most) &&
      `max_plan_age ${most}: the plan is ${formatDuration(age)} old. Run the plan job again.`,
  ];
  return messages.flatMap((message) => (message ? [{ severity: 'refuse', message }] : []));
};
