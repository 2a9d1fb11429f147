import { addTo } from '../runtime/maps.ts';
import type { Span } from './text-set.ts';

/** The engine wraps the text of its errors at about this column. */
const WRAP_COLUMN = 70;
const LONGEST_WORD = 200;

/** Finds the parts of secrets that have spaces, where the engine has wrapped them over several lines. */
export class WrappedPhrases {
  /** Each phrase with a place where it can be wrapped, by the word before that place. */
  private readonly breaks = new Map<string, { phrase: string; at: number }[]>();
  /** The rest of each phrase whose start we have seen at the end of a line. */
  private readonly expected = new Set<string>();

  add(phrase: string): void {
    for (const { 0: word, index } of /\s/.test(phrase) ? phrase.matchAll(/(?<!\S)\S+(?=\s)/g) : []) {
      addTo(this.breaks, word.slice(-LONGEST_WORD), { phrase, at: index + word.length });
    }
  }

  /** Must be given the lines in order. */
  find(line: string): Span[] {
    if (this.breaks.size === 0) return [];
    const start = line.startsWith('\u2502 ') ? 2 : 0;
    const end = line.trimEnd().length;
    const content = line.slice(start, end);
    // The engine does not wrap indented lines.
    if (!/^\S/.test(content)) return [];
    const spans: Span[] = [];
    for (const rest of [...this.expected]) {
      const goesOn = rest.startsWith(content) && /\s/.test(rest.charAt(content.length));
      if (!goesOn && !content.startsWith(rest)) continue;
      spans.push([start, Math.min(start + rest.length, end)]);
      this.expected.delete(rest);
      if (goesOn) this.expected.add(rest.slice(content.length).trimStart());
    }
    // The phrase may start in the middle of the last word, as in `password=two words`.
    const last = content.slice(-LONGEST_WORD).split(/\s/).at(-1) ?? '';
    for (let from = 0; from < last.length; from++) {
      for (const { phrase, at } of this.breaks.get(last.slice(from)) ?? []) {
        const rest = phrase.slice(at).trimStart();
        if (!content.endsWith(phrase.slice(0, at)) || end + `${rest} `.search(/\s/) < WRAP_COLUMN) continue;
        spans.push([end - at, end]);
        this.expected.add(rest);
      }
    }
    return spans;
  }
}
