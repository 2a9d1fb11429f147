import { closest, distance } from 'fastest-levenshtein';

/** Words that destroy something, run something on real infrastructure, or turn a check off. */
const DANGEROUS = [
  ...['destroy', 'retire', 'discard', 'unlock', 'apply', 'provision', 'off'],
  ...['replace', 'reprovision', 'force_provision', 'delete_on_failure', 'plan_run'],
];

/** Suggests the choice that `word` is a misspelling of. Gives no text if none is close. */
export function nearest(word: string, choices: readonly string[]): string {
  const typed = word.slice(0, 100).toLowerCase().replaceAll('-', '_');
  const close = choices.filter((choice) => isMisspelling(typed, choice.toLowerCase().replaceAll('-', '_')));
  return close.length > 0 ? `Did you mean "${closest(typed, close)}"?` : '';
}

/** For a message about an address: up to three that are like it, after a space. Gives no text if there are no others. */
export function nearestAmong(address: string, known: readonly string[]): string {
  const typed = address.slice(0, 500);
  const others = [...new Set(known)].filter((each) => each !== address);
  // An address that lacks its module or its key is many edits away, and yet the likeliest to be meant.
  const ranked = others.map((each) => ({ each, edits: each.includes(typed) ? 0 : distance(typed, each) }));
  const near = ranked.sort((a, b) => a.edits - b.edits).slice(0, 3);
  return near.length > 0 ? ` The nearest addresses are: ${near.map(({ each }) => each).join(', ')}.` : '';
}

function isMisspelling(typed: string, choice: string): boolean {
  const edits = distance(typed, choice);
  if (!DANGEROUS.includes(choice)) return edits <= Math.max(2, choice.length / 2);
  // One slip in a short word is often another word: `rewire` is not meant as `retire`.
  if (choice.length < 7) return edits === 0;
  const letters = (text: string): string => [...text].sort().join('');
  return edits <= 1 || (edits === 2 && letters(typed) === letters(choice));
}
