// The id of an import can be a password, which only the finished plan tells.
import { decode, QUOTING } from '../../secrets/escapes.ts';

const PROGRESS = /^((?:\p{Cc}\[\d+m)*(\S.*?): (Preparing import|Refreshing state)\.\.\.) \[/u;
const RESET = '\u001b[0m';

/** Gives a function that takes the lines of one plan, and leaves the ids out of the progress of its imports. */
export function withoutImportIds(): (line: string) => string {
  const importing = new Set<string>();
  return (line) => {
    const [, start = '', address = '', step] = (line.includes('... [') && PROGRESS.exec(line)) || [];
    if (step === 'Preparing import') importing.add(address);
    return step && importing.has(address) ? `${start}${line.endsWith(RESET) ? RESET : ''}` : line;
  };
}

export function importIdsIn(planText: string): string[] {
  const notes = [...planText.matchAll(/# \(imported from "((?:[^"\\]|\\.)*)"\)/g)];
  return notes.map(([, id = '']) => decode(id, QUOTING));
}
