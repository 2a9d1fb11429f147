import { StringDecoder } from 'node:string_decoder';
import { interruption } from '../runtime/interrupt.ts';
import { secrets } from '../secrets/step.ts';

/** A line that grows beyond this many characters is handed on in pieces. */
export const LONGEST_LINE = 512 * 1024;
/** Held back from each piece, so that a secret that has only partly arrived is masked with the next. */
const TAIL = 128 * 1024;
const MOST_UNWRITTEN = 256 * 1024;

/**
 * Reads a program's output for the log, in bounded memory and no faster than the log is read. Only a line feed ends a
 * line. `continued` marks the later pieces of a long line, and `isData` names lines that must arrive whole and unmasked.
 */
export async function eachLine(
  output: AsyncIterable<Buffer> | null,
  take: (line: string, continued: boolean) => void,
  isData: (start: string) => boolean = () => false,
): Promise<void> {
  const decoder = new StringDecoder();
  let open = '';
  let continued = false;
  let whole = false;
  for await (const chunk of output ?? []) {
    const lines = decoder.write(chunk).split('\n');
    const rest = lines.pop();
    for (const line of lines) {
      const text = open + line;
      take(text.endsWith('\r') ? text.slice(0, -1) : text, continued);
      open = '';
      continued = false;
      whole = false;
    }
    open += rest;
    whole ||= open.length > LONGEST_LINE && !continued && isData(open);
    if (open.length > LONGEST_LINE && !whole) {
      const masked = secrets.mask(open);
      const cut = Math.max(0, masked.length - TAIL);
      const end = /[\udc00-\udfff]/.test(masked.charAt(cut)) ? cut - 1 : cut;
      if (end > 0) take(masked.slice(0, end), continued);
      open = masked.slice(end);
      continued ||= end > 0;
    }
    if (process.stderr.writableLength > MOST_UNWRITTEN) await logWritten();
  }
  open += decoder.end();
  if (open !== '') take(open, continued);
}

/** After an abort nothing waits for the log, because the engine must be free to save its state. */
function logWritten(): Promise<void> {
  return new Promise((resolve) => {
    const done = (): void => {
      interruption.removeEventListener('abort', done);
      resolve();
    };
    if (interruption.aborted) return resolve();
    interruption.addEventListener('abort', done);
    process.stderr.write('', done);
  });
}
