import { readdirSync, statSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { Failure } from '../runtime/failure.ts';

export function isInside(dir: string, path: string): boolean {
  return relative(dir, path).split('/')[0] !== '..';
}

export function isMounted(dir: string, path: string): boolean {
  return kindOf(resolve(dir, path)) !== undefined;
}

/** Resolves a path that an option gave, and fails unless it is there. */
export function needPath(dir: string, path: string, option: string, kind?: 'file' | 'directory'): string {
  const found = kindOf(resolve(dir, path));
  if (found && found === (kind ?? found)) return resolve(dir, path);
  if (found) throw new Failure(`${option}: "${path}" is a ${found}, and must be a ${kind}.`);
  // On the command line, the directory is wherever the user happens to be.
  if (dir === process.cwd()) throw new Failure(`${option}: "${path}" does not exist.`);
  const inputs = readdirSync(dir).filter((name) => !name.startsWith('.'));
  throw new Failure(`${option}: "${path}" does not exist. This step's inputs are: ${inputs.join(', ') || 'none'}.`);
}

/** The plain relative form of a path that is stored with a plan. */
export function amongInputs(dir: string, path: string, option: string): string {
  if (!isInside(dir, resolve(dir, path))) throw new Failure(`${option}: "${path}" lies outside this step's inputs.`);
  return relative(dir, resolve(dir, path)) || '.';
}

function kindOf(path: string): 'file' | 'directory' | undefined {
  try {
    return statSync(path).isDirectory() ? 'directory' : 'file';
  } catch {
    return undefined;
  }
}
