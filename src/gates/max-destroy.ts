import { lossesOf } from '../model/summary.ts';
import type { Rule } from './rule.ts';

export const maxDestroy: Rule = ({ effects }, { max_destroy: most }) => {
  const losses = lossesOf(effects);
  if (most === undefined || losses.length <= most) return [];
  const each = losses.map(({ action, address }) => `\n    ${action} ${address}`).join('');
  return [
    { severity: 'refuse', message: `max_destroy ${most}: the plan would delete or replace ${losses.length}:${each}` },
  ];
};
