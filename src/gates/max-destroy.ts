import { lossesOf } from '../model/summary.ts';
import { type Rule, refusal } from './rule.ts';

export const maxDestroy: Rule = ({ effects }, { guard: { max_destroy: most } }) => {
  const losses = lossesOf(effects);
  if (most === undefined || losses.length <= most) return [];
  const each = losses.map(({ action, address }) => `\n    ${action} ${address}`).join('');
  return [refusal('max_destroy', `max_destroy ${most}: the plan would delete or replace ${losses.length}:${each}`)];
};
