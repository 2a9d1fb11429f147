import { isSameBuild } from '../model/build.ts';
import type { Effects, ResourceChange } from '../model/summary.ts';
import { type Rule, refusal } from './rule.ts';

export const CONFIRM_LOSSES = 'confirm_losses';

/**
 * Concourse does not tell us which plan a person read. So a loss that another pending plan lacks is refused once. Any
 * other build then applies it: somebody has started that one, which `attempts` cannot do.
 */
export const confirmLosses: Rule = async ({ effects, stored }, { guard, build, applying }) => {
  const losses = lossesIn(effects);
  if (guard.confirm_losses === false || !applying || !stored?.others || losses.size === 0) return [];
  if (stored.told && !isSameBuild(stored.told, build)) return [];

  // An older plan with no changes gave nobody a reason to start the job.
  const rivals = (await stored.others()).filter((other) => other.isNewer || other.effects?.has_changes !== false);
  const lacking = rivals.map((rival) => {
    const theirs = rival.effects && lossesIn(rival.effects);
    return { rival, unseen: [...losses].filter((loss) => !theirs?.has(loss)) };
  });
  const differing = lacking.filter(({ unseen }) => unseen.length > 0);
  if (differing.length === 0) return [];
  const names = differing.map(
    ({ rival }) => `${rival.id} (${rival.isNewer ? 'newer' : 'older'}, by ${rival.build.label})`,
  );
  const unseen = [...new Set(differing.flatMap((each) => each.unseen))];
  const message =
    `${CONFIRM_LOSSES}: whoever read the pending ${names.length > 1 ? 'plans' : 'plan'} ${names.join(', ')} may not ` +
    `know that plan ${stored.id} would:${unseen.map((loss) => `\n    ${loss}`).join('')}\n` +
    '  If that is what you want, start this job again, and the new build applies it.';
  return [refusal(CONFIRM_LOSSES, message)];
};

function lossesIn({ changes }: Effects): Set<string> {
  const textOf = ({ action, address, deposed }: ResourceChange): string =>
    `${action} ${address}${deposed ? ` (its deposed object ${deposed})` : ''}`;
  return new Set(changes.filter(({ action }) => ['delete', 'replace', 'forget'].includes(action)).map(textOf));
}
