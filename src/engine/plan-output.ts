import { createReadStream, openSync, writeFileSync } from 'node:fs';
import { eachLine } from '../concourse/lines.ts';
import { log } from '../concourse/log.ts';
import { expectGarbage } from '../runtime/heap.ts';
import { interruption } from '../runtime/interrupt.ts';
import { scratchPath } from '../runtime/scratch.ts';
import { secrets } from '../secrets/step.ts';
import { importIdsIn } from './text/imports.ts';
import { PlanText } from './text/plan-text.ts';

const MANY_LINES = 50_000;

/** Holds a plan's text back from the log until its secrets are known. One that is too long for memory waits in a file. */
export class PlanOutput {
  private lines = 0;
  private file: number | undefined;
  private readonly kept = new PlanText((part) => {
    this.file ??= openSync(scratchPath('plan.txt'), 'w+', 0o600);
    writeFileSync(this.file, part);
  });

  readonly collect = (line: string, continued: boolean): boolean => {
    if (++this.lines === MANY_LINES) expectGarbage();
    return this.kept.add(line, continued);
  };

  /** For a plan that failed, whose secrets stay unknown. The ids of its imports may be among them. */
  async printFailed(): Promise<void> {
    secrets.fromStored({ secrets: importIdsIn(this.kept.text) });
    await this.print();
  }

  /** Logs the whole text. Resolves to the part that is kept for review, masked. */
  async print(): Promise<string> {
    const text = secrets.mask(this.kept.text);
    if (this.file === undefined) log.masked(`\n${text}`);
    else
      await eachLine(
        createReadStream('', { fd: this.file, start: 0 }),
        (line) => interruption.aborted || log.line(line),
      );
    return text;
  }
}
