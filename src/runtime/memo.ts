import { closeSync, constants, fstatSync, openSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { digest } from './digest.ts';

const DIGEST_LENGTH = 64;
const LARGEST_BYTES = 2 ** 27;

/**
 * A value that the next process in this container can find again. It only saves time: if the file is missing, damaged,
 * somebody else's or written in another `context`, there is no value, and failing to write it is no error.
 */
export class Memo<T> {
  private readonly file: string;
  private seal: string | undefined;

  constructor(
    name: string,
    private readonly context: string,
  ) {
    this.file = join(tmpdir(), `concourse-terraform-${digest(`${process.getuid?.()} ${name}`).slice(0, 16)}.memo`);
  }

  read(): T | undefined {
    try {
      const content = readOwn(this.file);
      const seal = content.slice(0, DIGEST_LENGTH);
      const text = content.slice(DIGEST_LENGTH);
      if (seal !== digest(this.context + text)) return undefined;
      this.seal = seal;
      return JSON.parse(text);
    } catch {
      return undefined;
    }
  }

  write(value: T): void {
    const text = JSON.stringify(value);
    const seal = digest(this.context + text);
    if (seal === this.seal) return;
    const fresh = `${this.file}.${process.pid}`;
    try {
      rmSync(fresh, { force: true });
      writeFileSync(fresh, seal + text, { mode: 0o600, flag: 'wx' });
      renameSync(fresh, this.file);
    } catch {
      try {
        rmSync(fresh, { force: true });
      } catch {
        // The directory cannot be changed, so nothing was left in it.
      }
    }
  }
}

/** The content of an ordinary file that only this user can have written. Empty for any other. */
function readOwn(path: string): string {
  const file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const stats = fstatSync(file);
    const own = stats.isFile() && stats.uid === process.getuid?.() && (stats.mode & 0o022) === 0;
    return own && stats.size <= LARGEST_BYTES ? readFileSync(file, 'utf8') : '';
  } finally {
    closeSync(file);
  }
}
