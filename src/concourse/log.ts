import { messageOf } from '../runtime/failure.ts';

export const MASK = '<sensitive>';
/** Hiding anything shorter wherever it appears would garble ordinary words. */
export const SHORTEST_SECRET = 6;

let secrets: string[] = [];
let write = (text: string): unknown => process.stderr.write(text);

export function logTo(writer: (text: string) => unknown): void {
  write = writer;
}

/** Keeps these values out of the log from now on: line by line, and also as the engine would quote them. */
export function conceal(values: readonly string[]): void {
  const spellings = values
    .flatMap((value) => [value, JSON.stringify(value).slice(1, -1), ...value.split('\n').map((line) => line.trim())])
    .filter((spelling) => spelling.length >= SHORTEST_SECRET);
  secrets = [...new Set([...secrets, ...spellings])].sort((a, b) => b.length - a.length);
}

export function redact(text: string): string {
  return secrets.reduce((rest, secret) => rest.replaceAll(secret, MASK), text);
}

const paint =
  (code: string) =>
  (text: string): string =>
    `\u001b[${code}m${text}\u001b[0m`;
export const colour = { bold: paint('1'), red: paint('1;31'), green: paint('32'), yellow: paint('33') };

/** Only whole lines are written, because Concourse redacts credentials within a line. */
function line(text: string): void {
  write(`${redact(text)}\n`);
}

export const log = {
  line,
  heading: (text: string): void => line(`\n${colour.bold(`==> ${text}`)}`),
  warn: (text: string): void => line(`${colour.yellow('Warning:')} ${text}`),
  error: (text: string): void => line(`\n${colour.red('Error:')} ${text}`),
};

/** Runs work whose failure must not decide how the step ends. */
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
