// Linux allows any bytes in a file's name, but Node's text and tar's entries hold only UTF-8.
import { isUtf8 } from 'node:buffer';
import { existsSync, readdirSync, statSync } from 'node:fs';
import type { Overlay } from './overlay.ts';

/** A byte from 0x80 up is spelt as this plus its value, which is a character for private use. */
const FIRST = 0x10fe00;
const SPELT = /[\u{10fe80}-\u{10feff}]/u;
const SLASH = Buffer.from('/');

/**
 * While `work` runs, each name in `dir` that is not UTF-8 is spelt in UTF-8, so that it is listed, stored and compared
 * like any other. Afterwards every name that is spelt so gets its bytes back, also one that `work` has restored.
 */
export async function withUtf8Names<T>(dir: string, overlay: Overlay, work: () => Promise<T>): Promise<T> {
  renameAll(Buffer.from(dir), overlay, (name) =>
    isUtf8(name)
      ? name
      : Buffer.from(String.fromCodePoint(...[...name].map((byte) => (byte < 0x80 ? byte : FIRST + byte)))),
  );
  const result = await work();
  renameAll(Buffer.from(dir), overlay, (name) =>
    SPELT.test(String(name)) ? Buffer.from([...String(name)].map((each) => Number(each.codePointAt(0)) & 0xff)) : name,
  );
  return result;
}

function renameAll(dir: Buffer, overlay: Overlay, change: (name: Buffer) => Buffer, top = true): void {
  for (const entry of readdirSync(dir, { withFileTypes: true, encoding: 'buffer' as 'utf8' })) {
    const name = entry.name as unknown as Buffer;
    const changed = change(name);
    if (changed === name && entry.isFile()) continue;
    const path = Buffer.concat([dir, SLASH, changed]);
    if (changed !== name) overlay.rename(Buffer.concat([dir, SLASH, name]), path);
    // An input that is itself a link counts as the directory behind it.
    const isDirectory = entry.isDirectory() || (top && existsSync(path) && statSync(path).isDirectory());
    if (isDirectory && String(name) !== '.git') renameAll(path, overlay, change, false);
  }
}
