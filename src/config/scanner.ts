import { ParseFailure } from '../runtime/failure.ts';
import { LIMITS, overLimit } from '../runtime/limits.ts';
import { Cursor } from './cursor.ts';

export interface Attribute {
  /** The expression's source text. */
  readonly text: string;
  readonly line: number;
}

export interface Body {
  readonly attributes: Map<string, Attribute>;
  readonly blocks: Block[];
}

export interface Block extends Body {
  readonly type: string;
  readonly labels: readonly string[];
  /** Where the user wrote it, or what it stands for. */
  readonly origin?: Origin;
}

export interface Origin {
  readonly file: string;
  /** 0 in the JSON syntax, whose lines we do not know. */
  readonly line: number;
}

const NAME = /[\p{ID_Start}_][\p{ID_Continue}-]*/uy;
const HEREDOC = /<<-?([\p{ID_Start}_][\p{ID_Continue}-]*)\r?\n/uy;
const SPACE = /[ \t\r]+/y;
const LINE_COMMENT = /(?:#|\/\/)[^\n]*/y;
const ESCAPED_OPENER = /\$\$\{|%%\{/y;
const OPENER = /[$%]\{/y;
const PLAIN_TEXT = /[^\\"$%\n]+/y;
const PLAIN_CODE = /[\w.,:?=!>*+&|%-]+/y;
const CLOSERS: Record<string, string> = { '(': ')', '[': ']', '{': '}' };

/**
 * Finds where blocks and attributes begin and end, and leaves expressions as text for the engine to evaluate.
 * An error gives the file and line, never the content, which may be a secret.
 */
export function scanHcl(text: string, file: string): Body {
  return new Scanner(text, file).body();
}

/** Splits a bare template into literal text (even indexes) and `${…}` or `%{…}` sequences (odd indexes). */
export function splitTemplate(text: string, file: string): string[] {
  return new Scanner(text, file).templateParts();
}

class Scanner extends Cursor {
  private depth = 0;
  private items = 0;
  private counted = { at: 0, line: 1 };

  constructor(
    text: string,
    private readonly file: string,
  ) {
    super(text);
  }

  body(openedAt?: number): Body {
    const body: Body = { attributes: new Map(), blocks: [] };
    for (;;) {
      do this.skipBlank();
      while (this.skip('\n'));
      if (this.at >= this.text.length) {
        return openedAt === undefined ? body : this.fail('a block is not closed', openedAt);
      }
      if (openedAt !== undefined && this.skip('}')) return body;

      this.countItem();
      const start = this.at;
      const name = this.take(NAME)?.[0] ?? this.fail('a name is expected');
      this.skipBlank();
      if (!this.skip('=')) {
        const origin = { file: this.file, line: this.lineOf(start) };
        body.blocks.push({ type: name, origin, labels: this.labels(), ...this.nested(() => this.body(start)) });
      } else if (body.attributes.has(name)) this.fail('a name is set twice', start);
      else body.attributes.set(name, { line: this.lineOf(start), text: this.expression() });
    }
  }

  templateParts(): string[] {
    const parts: string[] = [];
    let from = 0;
    while (this.at < this.text.length) {
      const start = this.at;
      if (!this.templatePiece()) continue;
      parts.push(this.text.slice(from, start), this.text.slice(start, this.at));
      from = this.at;
    }
    return [...parts, this.text.slice(from)];
  }

  private labels(): string[] {
    const labels: string[] = [];
    while (!this.skip('{')) {
      this.countItem();
      const start = this.at;
      if (this.text[start] === '"') {
        this.quoted();
        labels.push(this.text.slice(start + 1, this.at - 1));
      } else labels.push(this.take(NAME)?.[0] ?? this.fail('"=" or "{" is expected'));
      this.skipBlank();
    }
    return labels;
  }

  /** Reads to the end of the line, or to the brace that closes a one-line block. */
  private expression(): string {
    this.skipBlank();
    const start = this.at;
    let end = start;
    while (this.at < this.text.length && !'\n}'.includes(this.text.charAt(this.at))) {
      this.token();
      end = this.at;
      this.skipBlank();
    }
    return end > start ? this.text.slice(start, end) : this.fail('a value is expected');
  }

  private token(): void {
    if (this.take(PLAIN_CODE)) return;
    const character = this.text.charAt(this.at);
    const closer = CLOSERS[character];
    const heredoc = character === '<' && this.take(HEREDOC);
    if (heredoc) this.heredoc(heredoc[1] ?? '');
    else if (character === '"') this.quoted();
    else if (')]}'.includes(character)) this.fail('a bracket closes nothing');
    else if (this.text.startsWith('/*', this.at)) this.fail('a comment is not closed');
    else {
      this.at++;
      if (closer) this.until(closer);
    }
  }

  private until(closer: string): void {
    const start = this.at - 1;
    this.nested(() => {
      for (this.skipBlank(); !this.skip(closer); this.skipBlank()) {
        if (this.at >= this.text.length) this.fail('a bracket is not closed', start);
        this.token();
      }
    });
  }

  private quoted(): void {
    const start = this.at++;
    while (!this.skip('"')) {
      if (this.at >= this.text.length || this.text[this.at] === '\n') this.fail('a string is not closed', start);
      if (this.skip('\\')) this.at++;
      else this.templatePiece();
    }
  }

  private heredoc(marker: string): void {
    const start = this.at - 1;
    const end = new RegExp(`[ \\t]*${marker}(?=[ \\t]*\\r?(?:\\n|$))`, 'uy');
    while (!this.take(end)) {
      while (!this.skip('\n')) {
        if (this.at >= this.text.length) this.fail('a heredoc is not closed', start);
        this.templatePiece();
      }
    }
  }

  /** Skips some literal text, or one whole `${…}` or `%{…}` sequence. Returns true for a sequence. */
  private templatePiece(): boolean {
    if (this.take(PLAIN_TEXT) || this.take(ESCAPED_OPENER)) return false;
    const opens = this.take(OPENER) !== null;
    if (opens) this.until('}');
    else this.at++;
    return opens;
  }

  private countItem(): void {
    if (++this.items > LIMITS.hclItems) throw overLimit(this.file, LIMITS.hclItems, 'blocks, labels and attributes');
  }

  private nested<T>(read: () => T): T {
    if (++this.depth > LIMITS.depth) this.fail(`more than ${LIMITS.depth} levels are nested, which is the limit`);
    const result = read();
    this.depth--;
    return result;
  }

  private skipBlank(): void {
    for (;;) {
      this.take(SPACE);
      const end = this.text.startsWith('/*', this.at) ? this.text.indexOf('*/', this.at + 2) : -1;
      if (end < 0) break;
      this.at = end + 2;
    }
    this.take(LINE_COMMENT);
  }

  private skip(character: string): boolean {
    const found = this.text[this.at] === character;
    if (found) this.at++;
    return found;
  }

  private lineOf(position: number): number {
    if (position < this.counted.at) this.counted = { at: 0, line: 1 };
    for (; this.counted.at < position; this.counted.at++) if (this.text[this.counted.at] === '\n') this.counted.line++;
    return this.counted.line;
  }

  private fail(reason: string, position = this.at): never {
    throw new ParseFailure(`${this.file} does not parse at line ${this.lineOf(position)}: ${reason}.`);
  }
}
