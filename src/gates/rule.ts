import type { Plan } from '../model/plan.ts';
import type { Guard } from '../options/schema.ts';

export interface Finding {
  readonly severity: 'refuse' | 'warn';
  /** Starts with the rule's name under `guard`. */
  readonly message: string;
}

/** One rule under `guard`. It finds nothing if its option is not set. */
export type Rule = (plan: Plan, guard: Guard) => Finding[];
