import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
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
