import { kindOfLine, plainStart } from './outcome.ts';

/** The most that is kept of a plan's text, in characters. */
export const LONGEST_PLAN_TEXT = 8 * 1024 * 1024;
const MOST_PLAN_LINES = 250_000;

/** Collects the part of the output of `plan` that a reviewer reads. Progress comes before it, so no later line is dropped. */
export class PlanText {
  private readonly parts: string[] = [];
  private size = 0;
  private afterBlank = false;
  private begun = false;
  private cut = false;

  /** Once the text is too long to keep, `overflow` gets all of it, in parts. */
  constructor(private readonly overflow: (part: string) => void = () => {}) {}

  /** Returns false for a line of progress. `continued` marks a later piece of a very long line. */
  add(line: string, continued = false): boolean {
    if (!this.begun && !continued) {
      const blank = plainStart(line).trim() === '';
      const progress = kindOfLine(line) !== 'other';
      this.begun = this.afterBlank && !blank && !progress;
      this.afterBlank = blank;
      if (progress || (blank && this.size === 0)) return !progress;
    }
    this.size += line.length + 1;
    if (!this.cut && (this.size > LONGEST_PLAN_TEXT || this.parts.length === MOST_PLAN_LINES)) {
      this.cut = true;
      this.overflow(this.parts.join('\n'));
      // A piece of a line could end inside a secret that only the plan's JSON will reveal.
      if (continued) this.parts.pop();
    }
    if (this.cut) this.overflow(continued ? line : `\n${line}`);
    else this.parts.push(continued ? this.parts.pop() + line : line);
    return true;
  }

  get text(): string {
    const last = this.parts.findLastIndex((line) => line !== '');
    const released = kindOfLine(this.parts[last] ?? '') === 'releasing lock';
    const text = (released ? this.parts.slice(0, last) : this.parts).join('\n');
    const note = `\n\nCut here, at the limit of ${LONGEST_PLAN_TEXT / 2 ** 20} MiB or ${MOST_PLAN_LINES} lines. The rest is in the build log, and every change is in summary.json.`;
    return text.trimEnd() + (this.cut ? note : '');
  }
}
