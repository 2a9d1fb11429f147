// An error quotes lines of the configuration, and so can show what stands inside `sensitive(…)`.
import { decode, QUOTING } from './escapes.ts';
import type { Span } from './text-set.ts';
import { marginOf } from './wrapped.ts';

const CALL = /(?<![\w.-])sensitive\s*\(/g;
const TOKEN = /"[^"\\\n]*(?:\\.[^"\\\n]*)*"|<<-?(\w+)\r?\n.*?\n\s*\1\b|[()]/gs;
const LITERAL = /["<]|(?<![\w[-])\d/;
/** What the engine puts before a line that it quotes. */
const LINE_NUMBER = /^\s*\d+: \s*/;

/** Masks literals only where the engine quotes their line. An argument can have ordinary words too, such as a map's keys. */
export class SensitiveSource {
  /** By trimmed line, its parts that are inside a call. */
  private readonly lines = new Map<string, Span[]>();

  get isEmpty(): boolean {
    return this.lines.size === 0;
  }

  /** Takes the text of a file. Gives the arguments that are one plain string, and so are secret wherever they appear. */
  add(text: string): string[] {
    const found = argumentsIn(text);
    for (const [start, end] of found) {
      for (let from = text.lastIndexOf('\n', start - 1) + 1; from < end; ) {
        const next = text.indexOf('\n', from) + 1 || text.length;
        const line = text.slice(from, next);
        const content = line.trim();
        const offset = from + line.length - line.trimStart().length;
        const span: Span = [Math.max(0, start - offset), Math.min(content.length, end - offset)];
        if (span[0] < span[1]) this.lines.set(content, [...(this.lines.get(content) ?? []), span]);
        from = next;
      }
    }
    const plain = found.flatMap((span) => /^\s*"([^"$%]*)"\s*$/.exec(text.slice(...span))?.[1] ?? []);
    return plain.map((each) => decode(each, QUOTING));
  }

  find(line: string): Span[] {
    const margin = marginOf(line);
    const number = !this.isEmpty && LINE_NUMBER.exec(line.slice(margin));
    if (!number) return [];
    const offset = margin + number[0].length;
    const spans = this.lines.get(line.slice(offset).trimEnd()) ?? [];
    return spans.map(([start, end]) => [offset + start, offset + end]);
  }
}

/** The arguments of the calls that have a literal. */
function argumentsIn(text: string): Span[] {
  const spans: Span[] = [];
  for (const { 0: call, index } of text.matchAll(CALL)) {
    const start = index + call.length;
    if (start > (spans.at(-1)?.[1] ?? 0)) spans.push([start, endOfArgument(text, start)]);
  }
  return spans.filter((span) => LITERAL.test(text.slice(...span)));
}

/** In JSON the quotes are escaped, and a call may be left open. The rest of the line then counts. */
function endOfArgument(text: string, start: number): number {
  const lineEnd = text.includes('\n', start) ? text.indexOf('\n', start) : text.length;
  if (text.slice(start, lineEnd).match(/\\?"/)?.[0] === '\\"') return lineEnd;
  let depth = 1;
  TOKEN.lastIndex = start;
  for (let token = TOKEN.exec(text); token; token = TOKEN.exec(text)) {
    if (token[0] === '(') depth++;
    if (token[0] === ')' && --depth === 0) return token.index;
  }
  return lineEnd;
}
