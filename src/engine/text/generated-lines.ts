import { resolve } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import type { Origin } from '../../config/scanner.ts';
import { originsOf } from '../../inputs/generated-files.ts';
import { GENERATED } from '../../inputs/overlay.ts';
import { textIfAny } from '../../runtime/files.ts';

/** Each has the directory, the file's name and the line as its groups. */
const HEADING = new RegExp(`(?<= {2}on )(.*?)(${GENERATED}\\w+\\.tf) line (\\d+)`);
const RANGE = new RegExp(`([\\w./-]*)(${GENERATED}\\w+\\.tf):(\\d+),[\\d,-]*\\d`, 'g');
const QUOTED_LINE = /^(\u2502 )? *(\d+):/;

/** Turns the places in generated files that the engine's diagnostics name and quote into the user's own. */
export class GeneratedLines {
  /** The generated file whose lines are being quoted, and the user's lines that have taken their place so far. */
  private quote: { readonly dir: string; readonly name: string; readonly shown: Set<number> } | undefined;

  constructor(private readonly cwd: string) {}

  /** Returns undefined for a line that is to be dropped. */
  translate(line: string): string | undefined {
    const [, gutter = '', number] = (this.quote && QUOTED_LINE.exec(stripVTControlCharacters(line))) ?? [];
    if (this.quote && number) {
      const { dir, name, shown } = this.quote;
      const origin = this.originOf(dir, name, number);
      if (!origin?.line || shown.has(origin.line)) return undefined;
      shown.add(origin.line);
      const text = textIfAny(resolve(this.cwd, dir, origin.file)).split(/\r?\n/)[origin.line - 1] ?? '';
      return `${gutter}${String(origin.line).padStart(4)}: ${text}`;
    }
    this.quote = undefined;
    if (!line.includes(GENERATED)) return line;
    return line
      .replace(HEADING, (whole, dir: string, name: string, at: string) => {
        const origin = this.originOf(dir, name, at);
        if (!origin) return whole;
        this.quote = { dir, name, shown: new Set() };
        return dir + origin.file + (origin.line ? ` line ${origin.line}` : '');
      })
      .replace(RANGE, (whole, dir: string, name: string, at: string) => {
        const origin = this.originOf(dir, name, at);
        return origin ? dir + origin.file + (origin.line ? `:${origin.line}` : '') : whole;
      });
  }

  private originOf(dir: string, name: string, line: string): Origin | undefined {
    return originsOf(resolve(this.cwd, dir, name))[Number(line) - 1] ?? undefined;
  }
}
