import { getOrAdd } from '../runtime/maps.ts';
import type { Span } from './text-set.ts';

/** The engine wraps the text of its errors at about this column. */
const WRAP_COLUMN = 70;
/** No line that the engine has wrapped is longer, unless it is one word. */
const LONGEST_LINE = 200;
const MOST_OPEN = 50;

/** A place within the phrases that begin with the same words. */
class Place {
  readonly next = new Map<string, Place>();
  /** The length of the longest word that can follow. */
  longest = 0;
  isEnd = false;
}

interface Word {
  readonly text: string;
  readonly start: number;
}

/**
 * Finds the parts of secrets that have spaces, where the engine has wrapped them over several lines.
 * The phrases form a tree of words, so the cost does not grow with their number.
 */
export class WrappedPhrases {
  private readonly root = new Place();
  /** Where the phrases go on whose start we have seen at the end of a line, the latest last. */
  private open: Place[] = [];

  add(phrase: string): void {
    const [first = '', ...rest] = phrase.trim().split(/\s+/);
    if (rest.length === 0) return;
    let place = this.root;
    for (const word of [first.slice(-LONGEST_LINE), ...rest]) {
      place.longest = Math.max(place.longest, word.length);
      place = getOrAdd(place.next, word, () => new Place());
    }
    place.isEnd = true;
  }

  /** Must be given the lines in order. */
  find(line: string): Span[] {
    if (this.root.next.size === 0) return [];
    const start = marginOf(line);
    const end = line.trimEnd().length;
    // The engine does not wrap indented lines.
    if (!/\S/.test(line.charAt(start))) return [];
    const spans: Span[] = [];
    const open = new Set<Place>();
    const words = this.open.length > 0 ? wordsOf(line, start) : [];
    for (const place of this.open) {
      const { ended, reached } = follow(place, words);
      if (reached || ended) spans.push([start, reached ? end : ended]);
      else open.add(place);
      if (reached) open.add(reached);
    }
    const last = wordsOf(line, Math.max(start, end - LONGEST_LINE));
    for (const [index, word] of last.entries()) {
      // The phrase may start in the middle of a word, as in `password=two words`.
      for (let from = 0; from < word.text.length; from++) {
        const place = this.root.next.get(word.text.slice(from));
        const reached = place && follow(place, last.slice(index + 1)).reached;
        if (!reached || end + reached.longest < WRAP_COLUMN) continue;
        spans.push([from === 0 && word.start > start ? startOfWord(line, word) : word.start + from, end]);
        open.add(reached);
      }
    }
    this.open = [...open].slice(-MOST_OPEN);
    return spans;
  }
}

/** Where the text begins, in a line that may stand in the box around an error. */
export function marginOf(line: string): number {
  return line.startsWith('\u2502 ') ? 2 : 0;
}

/** `ended` is where the longest phrase ends, or 0. `reached` is set if phrases take up all the words, and go on. */
function follow(from: Place, words: readonly Word[]): { ended: number; reached?: Place } {
  let place = from;
  let ended = 0;
  for (const { text, start } of words) {
    // A phrase may end in the middle of a word, as before a closing quote.
    for (let length = 1; length <= Math.min(text.length, place.longest); length++) {
      if (place.next.get(text.slice(0, length))?.isEnd) ended = start + length;
    }
    const next = place.next.get(text);
    if (!next) return { ended };
    place = next;
  }
  return { ended, reached: place.next.size > 0 ? place : undefined };
}

function wordsOf(line: string, from: number): Word[] {
  return [...line.slice(from).matchAll(/\S+/g)].map(({ 0: text, index }) => ({ text, start: from + index }));
}

/** Of a very long word, we have compared only the end. */
function startOfWord(line: string, { start }: Word): number {
  return line.lastIndexOf(' ', start) + 1;
}
