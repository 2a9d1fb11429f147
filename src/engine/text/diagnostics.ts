import { plainStart } from './outcome.ts';

/** The indent tells this from a line of a value in a plan, which stands further right. */
const VARIABLES_FILE = /^(\u2502 )? {2}on \S.*\.tfvars(\.json)? line \d+.*:$/;
const HEADING = /^(\u2502 )?((Error|Warning): | {2}with )/;
const COMPACT_STATE = /^\{"(version":\d+,"terraform_version|serial":\d+,"lineage)"/;

/** Finds the lines that the engine's diagnostics quote from variables files. */
export class QuotedVariables {
  private inQuote = false;
  private previous = '';

  holds(line: string): boolean {
    if (this.inQuote && /^\u2502?\s*\d+:/.test(plainStart(line))) return true;
    this.inQuote =
      line.includes('.tfvars') && VARIABLES_FILE.test(plainStart(line)) && HEADING.test(plainStart(this.previous));
    if (line.length > 40 || /\w/.test(plainStart(line))) this.previous = line;
    return false;
  }
}

/** When the engine can write neither to the backend nor to errored.tfstate, it prints the whole state before its errors. */
export class PrintedState {
  private lines: string[] = [];
  private open = false;
  private whole: string | undefined;

  get text(): string | undefined {
    return this.whole;
  }

  /** Whether a line that starts like this would be taken. */
  wants(start: string): boolean {
    return this.open || COMPACT_STATE.test(start);
  }

  /** Returns the lines that are no part of a state. An opening brace is held back until the next line tells. */
  pass(line: string): string[] {
    if (this.open && this.lines.length === 1 && !/^ {2}"version": \d+,$/.test(line)) return this.release(line);
    if (this.open && this.lines.length === 2 && !line.startsWith('  "terraform_version"')) return this.release(line);
    if (!this.wants(line) && line !== '{') return [line];
    this.lines.push(line);
    this.open = this.open ? line !== '}' : line === '{';
    if (!this.open) this.whole = this.lines.splice(0).join('\n');
    return [];
  }

  private release(line: string): string[] {
    this.open = false;
    return [...this.lines.splice(0), ...this.pass(line)];
  }
}
