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
