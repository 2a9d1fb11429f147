import { stripVTControlCharacters } from 'node:util';
import { logTo } from '../concourse/log.ts';

/** Sends the log to a stream, in colour only where a person watches it. */
export function logFor(stream: NodeJS.WriteStream, wanted = (_text: string): boolean => true): void {
  const coloured = stream.isTTY && stream.hasColors();
  logTo((text) => wanted(text) && stream.write(coloured ? text : stripVTControlCharacters(text)));
}
