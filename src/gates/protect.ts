import { parsePattern } from '../model/address.ts';
import type { Finding } from '../model/review.ts';
import type { ResourceChange } from '../model/summary.ts';
import { type Rule, refusal, warning } from './rule.ts';

/** Refuses the loss of a protected instance, and any change after which the next plan could delete it unchecked. */
export const protect: Rule = ({ effects, addresses }, { guard: { protect: texts = [] } }) => {
  const patterns = texts.map((text) => parsePattern(text, { anyDepth: true }));
  const harmOf = ({ action, address, previous_address: from }: ResourceChange): string | undefined => {
    if (action === 'delete' || action === 'replace') return `${action} ${address}`;
    if (action === 'forget') return `forget ${address}, which takes it out of the state and out of its protection`;
    const escapes = from && !patterns.some(({ instances }) => instances.test(address));
    return escapes ? `move ${from} to ${address}, which no pattern protects` : undefined;
  };
  return patterns.flatMap(({ text, instances }): Finding[] => {
    const changes = effects.changes.filter(
      ({ address, previous_address = address }) => instances.test(address) || instances.test(previous_address),
    );
    if (changes.length === 0 && addresses && !addresses.some((address) => instances.test(address))) {
      return [warning('protect', `protect "${text}" matches nothing in this plan.`)];
    }
    return changes
      .flatMap((change) => harmOf(change) ?? [])
      .map((harm) => refusal('protect', `protect "${text}": the plan would ${harm}`));
  });
};
