import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { log } from '../concourse/log.ts';
import { messageOf } from './failure.ts';

const cleanUps: (() => void)[] = [];
let root: string | undefined;
let count = 0;

/**
 * Runs when the process exits, however that comes about, last registered first.
 * A failed build's container stays open for days, so no credential may be left in it.
 */
export function atExit(cleanUp: () => void): void {
  if (cleanUps.push(cleanUp) === 1) process.once('exit', cleanUpNow);
}

function cleanUpNow(): void {
  for (const cleanUp of cleanUps.reverse()) {
    try {
      cleanUp();
    } catch (error) {
      log.warn(`Could not clean up: ${messageOf(error)}`);
    }
  }
  if (root) rmSync(root, { recursive: true, force: true });
}

/** A new path in a private directory that is removed at exit. */
export function scratchPath(name: string): string {
  if (!root) {
    root = mkdtempSync(join(tmpdir(), 'concourse-tf-'));
    atExit(() => {});
  }
  return join(root, `${++count}-${name}`);
}

export function scratchFile(name: string, content: string | Uint8Array): string {
  const path = scratchPath(name);
  writeFileSync(path, content, { mode: 0o600 });
  return path;
}

export function scratchDirectory(name: string): string {
  const path = scratchPath(name);
  mkdirSync(path);
  return path;
}
