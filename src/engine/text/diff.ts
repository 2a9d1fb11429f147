import type { ResourceChange } from '../../model/summary.ts';
import { groupBy } from '../../runtime/maps.ts';
import { COLOURS, withoutColours } from '../../secrets/escapes.ts';

/** Begins each line of a `Diff` whose indent is followed by the engine's `+`, `-` or `~`. A plan's text never holds it. */
export const SIGNED = '\0';

/** The engine's text without colour, and with its signed lines marked. */
export type Diff = string;

const COLOUR = `(?:${COLOURS.pattern.source})`;
/** The engine colours its signs, which tells them from a dash that begins a line of a heredoc. */
const COLOURED_SIGN = new RegExp(`^(?= *\u001b)(?=${COLOUR}* (?: |${COLOUR})*[-+~]${COLOUR}* )`, 'gm');

/** Whole texts are handled by regular expressions here and in the page, as a call for each line would double a get's time. */
export function diffOf(text: string): Diff {
  return withoutColours(text.replace(text.includes('\u001b') ? COLOURED_SIGN : /^(?= +[-+~] )/gm, SIGNED));
}

/** Within a change, whatever follows a blank line is indented by four or more. */
const NEXT_PART = new RegExp(`\n\n(?!\n|${SIGNED}? {4})`);
/** The first line of a change. A value is indented further, and a note on drift says "has". */
const ANNOUNCEMENT =
  /^ {1,2}# ((?:[^\s"]|"(?:[^"\\]|\\.)*")+) (?:\(deposed object (\w+)\) )?(?:has moved to (.+)|(?!has ))/;

/** Gives each change its part of the engine's text. No line is lost: what belongs to no change is the `rest`. */
export function splitByChange(changes: readonly ResourceChange[], whole: Diff): { diffs: Diff[]; rest: Diff } {
  const parts = whole.split(NEXT_PART);
  // Several changes share an address if their keys are masked.
  const announced = groupBy(parts.keys(), (index) => {
    const match = ANNOUNCEMENT.exec(parts[index] ?? '');
    return match ? (match[3] ?? match[1]) + (match[2] ?? '') : '';
  });
  const taken = changes.map(({ address, deposed = '' }) => announced.get(address + deposed)?.shift() ?? -1);
  const isTaken = new Set(taken);
  return {
    diffs: taken.map((index) => parts[index] ?? ''),
    rest: parts.filter((_, index) => !isTaken.has(index)).join('\n\n'),
  };
}

/** Wraps each line that forces a replacement, and each run of lines with one sign. `wrap` gives a replacement for `$1`. */
export function wrapLines(diff: Diff, wrap: (kind: string) => string): string {
  const forcing = new RegExp(`^${SIGNED}?(.* # forces replacement\n)`, 'gm');
  let text = diff.includes('# forces replacement') ? diff.replace(forcing, wrap('forces')) : diff;
  for (const [kind, sign] of Object.entries({ create: '\\+', delete: '-', update: '~' })) {
    text = text.replace(new RegExp(`((?:${SIGNED} +${sign}.*\n){1,1000})`, 'g'), wrap(kind));
  }
  return text.replaceAll(SIGNED, '');
}

/** As `diff` would print it: with the engine's `+` and `-` in the first column, and `!` for its `~`. */
export function signsFirst(diff: Diff): string {
  return diff.replace(new RegExp(`${SIGNED}( +)~`, 'g'), '!$1').replace(new RegExp(`${SIGNED}( +)(.)`, 'g'), '$2$1');
}
