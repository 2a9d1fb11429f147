/** From the first index up to, but not including, the second. */
export type Span = readonly [start: number, end: number];

/** Masking a shorter secret wherever it appears would garble ordinary words. */
export const SHORTEST_SECRET = 6;
const FILTER = 0xffff;

/** Finds many texts in another, at a cost that does not grow with their number. None may be shorter than `SHORTEST_SECRET`. */
export class TextSet {
  private readonly texts = new Set<string>();
  /** The lengths of the texts, longest first, by a hash of their first characters. */
  private readonly lengths = new Map<number, number[]>();
  /** Marks the low bits of those hashes. Most positions of a log fail this test, which is far cheaper than a lookup. */
  private readonly seen = new Uint8Array(FILTER + 1);

  add(text: string): void {
    this.texts.add(text);
    const hash = hashOfStart(text, SHORTEST_SECRET);
    this.seen[hash & FILTER] = 1;
    const known = this.lengths.get(hash) ?? [];
    if (!known.includes(text.length))
      this.lengths.set(
        hash,
        [...known, text.length].sort((a, b) => b - a),
      );
  }

  /** The longest match at each position. Matches may overlap. */
  find(text: string): Span[] {
    const spans: Span[] = [];
    if (this.texts.size === 0) return spans;
    let hash = hashOfStart(text, SHORTEST_SECRET - 1);
    for (let at = 0; at + SHORTEST_SECRET <= text.length; at++) {
      hash = roll(hash, text.charCodeAt(at + SHORTEST_SECRET - 1));
      const length = this.seen[hash & FILTER] && this.longestAt(text, at, hash);
      if (length) spans.push([at, at + length]);
    }
    return spans;
  }

  private longestAt(text: string, at: number, hash: number): number | undefined {
    const holds = (length: number): boolean =>
      at + length <= text.length && this.texts.has(text.slice(at, at + length));
    return this.lengths.get(hash)?.find(holds);
  }
}

/** Adds a character. Each is shifted out of the hash after `SHORTEST_SECRET` more. */
function roll(hash: number, character: number): number {
  return ((hash << 5) ^ character) & (2 ** (5 * SHORTEST_SECRET) - 1);
}

function hashOfStart(text: string, length: number): number {
  let hash = 0;
  for (let index = 0; index < length; index++) hash = roll(hash, text.charCodeAt(index));
  return hash;
}
