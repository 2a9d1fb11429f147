// The engine hides the keys of a sensitive map, but not in an unmarked copy, such as the `output` of `terraform_data`.
import { dig, isMap } from '../runtime/json.ts';
import { decode, QUOTING } from './escapes.ts';
import type { Span } from './text-set.ts';

/** A value, with the marks that mirror its shape. */
export interface Marked {
  readonly value: unknown;
  readonly marks: unknown;
}

const ENTRY = /^(\s*(?:[-+~] )?)("(?:[^"\\]|\\.){0,4000}"|[^\s"]+) += (.*)/;

/** A key can be an ordinary word, such as `name`. So it is masked only in a diff's line that also has its value. */
export class SensitiveKeys {
  /** By key, how its values begin in a diff. */
  private readonly starts = new Map<string, Set<string>>();

  /** Notes the keys of each marked map that also occurs unmarked. */
  add(values: readonly Marked[]): void {
    const marked = new Set(values.flatMap((each) => mapsIn(each, true)).map(signatureOf));
    if (marked.size === 0) return;
    for (const map of values.flatMap((each) => mapsIn(each, false))) {
      if (!marked.has(signatureOf(map))) continue;
      for (const [key, value] of Object.entries(map)) {
        this.starts.set(key, (this.starts.get(key) ?? new Set()).add(startOf(value)));
      }
    }
  }

  get isEmpty(): boolean {
    return this.starts.size === 0;
  }

  find(line: string): Span[] {
    const [, before = '', key = '', rest = ''] = (!this.isEmpty && ENTRY.exec(line)) || [];
    const starts = this.starts.get(unquoted(key));
    if (!starts) return [];
    const [token = ''] = /^(?:"(?:[^"\\]|\\.){0,4000}"|[[{]|[^\s,]+)/.exec(rest) ?? [];
    const isSpread = /^(<<|jsonencode\()/.test(token);
    return starts.has(isSpread ? 'spread' : unquoted(token)) ? [[before.length, before.length + key.length]] : [];
  }
}

function mapsIn({ value, marks }: Marked, marked: boolean): object[] {
  if ((!isMap(value) && !Array.isArray(value)) || (marks === true ? !marked : marked && !marks)) return [];
  const own = isMap(value) && marked === (marks === true) ? [value] : [];
  const inner = Object.entries(value).flatMap(([key, item]) =>
    mapsIn({ value: item, marks: marks === true || dig(marks, [key]) }, marked),
  );
  return [...own, ...inner];
}

function signatureOf(map: object): string {
  return JSON.stringify(Object.entries(map).map(([key, value]) => [key, startOf(value)]));
}

/** The engine spreads JSON and text with line breaks over several lines. */
function startOf(value: unknown): string {
  if (Array.isArray(value)) return '[';
  if (isMap(value)) return '{';
  return typeof value === 'string' && /^[[{]|\n/.test(value) ? 'spread' : String(value);
}

function unquoted(token: string): string {
  return token.startsWith('"') ? decode(token.slice(1, -1), QUOTING) : token;
}
