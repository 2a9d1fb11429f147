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

function isMisspelling(typed: string, choice: string): boolean {
  const edits = distance(typed, choice);
  if (!DANGEROUS.includes(choice)) return edits <= Math.max(2, choice.length / 2);
  // One slip in a short word is often another word: `rewire` is not meant as `retire`.
  if (choice.length < 7) return edits === 0;
  const letters = (text: string): string => [...text].sort().join('');
  return edits <= 1 || (edits === 2 && letters(typed) === letters(choice));
}
