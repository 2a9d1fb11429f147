import { messageOf } from '../runtime/failure.ts';
import { secrets } from '../secrets/step.ts';

/** The engine prints thousands of short lines. Writing each by itself would take processor time from the engine. */
const BATCH = { ms: 25, characters: 16 * 1024 };

let waiting = '';
let timer: NodeJS.Timeout | undefined;

/** A line after a pause is written at once. Those that follow it closely are written together. */
let write = (text: string): unknown => {
  waiting += text;
  return (!timer || waiting.length > BATCH.characters) && flushLog();
};

/** Whoever ends the process calls this first. */
export function flushLog(): void {
  clearTimeout(timer);
  timer = waiting === '' ? undefined : setTimeout(flushLog, BATCH.ms).unref();
  if (waiting !== '') process.stderr.write(waiting);
  waiting = '';
}

export function logTo(writer: (text: string) => unknown): void {
  write = writer;
}

const paint =
  (code: string) =>
  (text: string): string =>
    `\u001b[${code}m${text}\u001b[0m`;
export const colour = { bold: paint('1'), red: paint('1;31'), green: paint('32'), yellow: paint('33') };

export const WARNING = colour.yellow('Warning:');

/** Only whole lines are written, because Concourse redacts credentials within a line. */
function line(text: string): void {
  write(`${secrets.mask(text)}\n`);
}

export const log = {
  line,
  /** For a stored plan's text, which the put that made it has masked. Only that put knew which words are names. */
  masked: (text: string): void => void write(`${text}\n`),
  heading: (text: string): void => line(`\n${colour.bold(`==> ${text}`)}`),
  warn: (text: string): void => line(`${WARNING} ${text}`),
  error: (text: string): void => line(`\n${colour.red('Error:')} ${text}`),
};

/** Runs work that may fail without failing the step. A failure is logged as a warning. */
export async function orWarn<T>(whatFailed: string, work: () => Promise<T>): Promise<T | undefined> {
  try {
    return await work();
  } catch (error) {
    log.warn(`${whatFailed}: ${messageOf(error)}`);
    return undefined;
  }
}

/** Lays rows out in aligned columns. */
export function table(rows: readonly (readonly string[])[]): string {
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  const padded = rows.map((row) => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)));
  return padded.map((row) => row.join('  ').trimEnd()).join('\n');
}
