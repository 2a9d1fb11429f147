import { parsePattern } from '../model/address.ts';
import { lossesOf } from '../model/summary.ts';
import type { Finding, Rule } from './rule.ts';

export const protect: Rule = ({ effects, addresses }, { protect: patterns = [] }) =>
  patterns.flatMap((text): Finding[] => {
    const { instances } = parsePattern(text, true);
    if (addresses && !addresses.some((address) => instances.test(address))) {
      return [{ severity: 'warn', message: `protect "${text}" matches nothing in this plan.` }];
    }
    return lossesOf(effects)
      .filter(({ address, previous_address = address }) => instances.test(address) || instances.test(previous_address))
      .map(({ action, address }) => ({
        severity: 'refuse',
        message: `protect "${text}": the plan would ${action} ${address}`,
      }));
  });
