import type { Effects, Intent } from './summary.ts';

/** The options that narrow or force a plan. */
export interface Scope {
  readonly targets: readonly string[];
  readonly replace: readonly string[];
  readonly refreshOnly: boolean;
}

/** A change that could be made: what the gates judge. */
export interface Plan {
  readonly intent: Intent;
  readonly effects: Effects;
  /** The engine's saved plan. Absent if the engine has nothing to apply, as when only provisioners run. */
  readonly file?: string;
  /** Every instance in the plan or the state. Absent if the engine made no plan. */
  readonly addresses?: readonly string[];
  readonly engineVersion?: string;
  /** Set if an earlier put made the plan and stored it. */
  readonly stored?: { readonly id: string; readonly time: string; readonly url: string | undefined };
  /** Set if the engine has applied it already, so that only its provisioning is left to judge. */
  readonly applied?: boolean;
}

/** Exists only as a type. Because its member is private, no object literal or copy of a plan can have it. */
declare class Clearance {
  private readonly clearance: true;
}

/** A plan that has passed the gates. Only `gates/verdict.ts` makes one, and all that changes infrastructure takes one. */
export type Cleared = Plan & Clearance;

/** One attempt to apply, destroy or provision. */
export interface ApplyAttempt {
  readonly id: string;
  readonly plan: Cleared;
}
