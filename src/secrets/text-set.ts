/** From the first index up to, but not including, the second. */
export type Span = readonly [start: number, end: number];

/** Masking a shorter secret wherever it appears would garble ordinary words. */
export const SHORTEST_SECRET = 6;

/** Finds many texts in another, at a cost that does not grow with their number. None may be shorter than `SHORTEST_SECRET`. */
export class TextSet {
  private readonly texts = new Set<string>();
  /** The lengths of the texts, longest first, by a hash of their first characters. */
  private readonly lengths = new Map<number, number[]>();

  add(text: string): void {
    this.texts.add(text);
    const hash = hashAt(text, 0);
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
    for (let at = 0; this.texts.size > 0 && at + SHORTEST_SECRET <= text.length; at++) {
      const length = this.lengths.get(hashAt(text, at))?.find((each) => this.holds(text, at, each));
      if (length) spans.push([at, at + length]);
    }
    return spans;
  }

  private holds(text: string, at: number, length: number): boolean {
    return at + length <= text.length && this.texts.has(text.slice(at, at + length));
  }
}

function hashAt(text: string, at: number): number {
  let hash = 0;
  for (let index = at; index < at + SHORTEST_SECRET; index++) hash = (hash * 31 + text.charCodeAt(index)) & 0x1ffffff;
  return hash;
}
