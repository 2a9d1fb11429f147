import {
  closeSync,
  fstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  type Stats,
  statSync,
  symlinkSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { expectGarbage } from './heap.ts';
import { LIMITS, overLimit } from './limits.ts';

/** Reads a file, unless it is over the limit. A pipe or a device has no size, so the bytes are counted as they come. */
export function readLimited(file: string, what: string, limit: number = LIMITS.bytes): Buffer {
  const descriptor = openSync(file, 'r');
  try {
    const buffer = Buffer.allocUnsafe(Math.min(fstatSync(descriptor).size || limit, limit) + 1);
    let size = 0;
    for (let count = -1; count !== 0; size += count)
      count = readSync(descriptor, buffer, size, buffer.length - size, null);
    if (size > limit) throw overLimit(what, limit, 'MiB');
    expectGarbage(size);
    return buffer.subarray(0, size);
  } finally {
    closeSync(descriptor);
  }
}

/** The text of a user's file, without a BOM. `what` names it if it is over the limit. */
export function fileText(file: string, what = file): string {
  return new TextDecoder().decode(readLimited(file, what));
}

/** The text of a file that a program wrote. Empty if there is none. */
export function textIfAny(file: string): string {
  return isFile(file) ? readFileSync(file, 'utf8') : '';
}

/** Undefined for text that names nothing, including text that is too long to be a path. */
export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export function isFile(path: string): boolean {
  return statOf(path)?.isFile() ?? false;
}

export function isDirectory(path: string): boolean {
  return statOf(path)?.isDirectory() ?? false;
}

/** Sorted. None if the directory cannot be read. */
export function namesIn(dir: string): string[] {
  try {
    return readdirSync(dir).sort();
  } catch {
    return [];
  }
}

/** Makes a symbolic link, and the directories above it. */
export function makeLink(target: string, path: string): void {
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(target, path);
}

export type Content = { readonly text: string } | { readonly file: string };

export function bytesOf(content: Content): Buffer {
  return 'text' in content ? Buffer.from(content.text) : readFileSync(content.file);
}

export function lengthOf(content: Content): number {
  return 'text' in content ? Buffer.byteLength(content.text) : statSync(content.file).size;
}
