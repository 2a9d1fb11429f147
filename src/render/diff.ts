import { COLOURS } from '../secrets/escapes.ts';

/** One line of the engine's text, without colour. */
export interface DiffLine {
  readonly text: string;
  /** The engine's `+`, `-` or `~` that follows its indent. */
  readonly sign: string | undefined;
}

export function diffLines(text: string): DiffLine[] {
  const plain = text.replace(COLOURS.pattern, '');
  // The engine colours its signs, which tells them from a dash that begins a line of a heredoc.
  const coloured = plain.length < text.length ? text.split('\n') : undefined;
  return plain.split('\n').map((line, index) => {
    const sign = /^ +([-+~]) /.exec(line)?.[1];
    return {
      text: line,
      sign: sign && coloured?.[index]?.trimStart().startsWith('\u001b') === false ? undefined : sign,
    };
  });
}
