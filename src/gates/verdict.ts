import { log } from '../concourse/log.ts';
import { parsePattern } from '../model/address.ts';
import { type Effects, lossesOf } from '../model/summary.ts';
import type { Guard } from '../options/schema.ts';
import { ageOf, formatDuration, parseDuration } from '../runtime/duration.ts';
import { Failure } from '../runtime/failure.ts';

export interface Judged {
  readonly effects: Effects;
  /** Every instance that the plan knows. Absent where the engine made no plan. */
  readonly addresses: readonly string[] | undefined;
  /** When a stored plan was made. */
  readonly made?: string;
}

export function enforceGuard(guard: Guard, plan: Judged): void {
  const broken = brokenRules(guard, plan);
  if (broken === '') return;
  throw new Failure(
    `The guard refuses this plan, and none of it was applied.\n${broken}\n` +
      "To make an exception, give that rule another value under guard in this put's params.",
  );
}

/** For a plan that is not being applied now. */
export function foretellGuard(guard: Guard, plan: Judged): void {
  const broken = brokenRules(guard, plan);
  if (broken !== '') log.warn(`With the guard as it is, this plan will be refused.\n${broken}`);
}

function brokenRules(
  { protect = [], max_destroy, min_plan_age, max_plan_age }: Guard,
  { effects, addresses, made }: Judged,
): string {
  const losses = lossesOf(effects);
  const lines: string[] = [];
  for (const { text, instances } of protect.map((pattern) => parsePattern(pattern, true))) {
    if (addresses && !addresses.some((address) => instances.test(address))) {
      log.warn(`guard.protect: "${text}" matches nothing in this plan.`);
    }
    for (const { address, action, previous_address = address } of losses) {
      if (instances.test(address) || instances.test(previous_address)) {
        lines.push(`protect "${text}": the plan would ${action} ${address}`);
      }
    }
  }
  if (max_destroy !== undefined && losses.length > max_destroy) {
    const each = losses.map(({ action, address }) => `\n    ${action} ${address}`).join('');
    lines.push(`max_destroy ${max_destroy}: the plan would delete or replace ${losses.length}:${each}`);
  }
  const age = made === undefined ? undefined : ageOf(made);
  if (age !== undefined && min_plan_age && age < parseDuration(min_plan_age)) {
    lines.push(
      `min_plan_age ${min_plan_age}: the plan is only ${formatDuration(age)} old. Is it the one that was reviewed?`,
    );
  }
  if (age !== undefined && max_plan_age && age > parseDuration(max_plan_age)) {
    lines.push(`max_plan_age ${max_plan_age}: the plan is ${formatDuration(age)} old. Run the plan job again.`);
  }
  return lines.map((line) => `  ${line}`).join('\n');
}
