import { readdirSync, realpathSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { Failure } from '../runtime/failure.ts';
import { isDirectory, statOf } from '../runtime/files.ts';

export function isInside(dir: string, path: string): boolean {
  return relative(dir, path).split('/')[0] !== '..';
}

export function isMounted(dir: string, path: string): boolean {
  return statOf(resolve(dir, path)) !== undefined;
}

/** Resolves a path that an option gave, and fails unless it is there. */
export function requirePath(dir: string, path: string, option: string, kind?: 'file' | 'directory'): string {
  const found = isMounted(dir, path) && (isDirectory(resolve(dir, path)) ? 'directory' : 'file');
  if (found && found === (kind ?? found)) return resolve(dir, path);
  if (found) throw new Failure(`${option}: "${path}" is a ${found}, and must be a ${kind}.`);
  // The command line has no inputs to list.
  if (dir === process.cwd()) throw new Failure(`${option}: "${path}" does not exist.`);
  const inputs = readdirSync(dir).filter((name) => !name.startsWith('.'));
  throw new Failure(`${option}: "${path}" does not exist. This step's inputs are: ${inputs.join(', ') || 'none'}.`);
}

/** Normalises a path and makes it relative to the put's directory. Fails if it lies outside. */
export function amongInputs(dir: string, path: string, option: string): string {
  if (!isInside(dir, resolve(dir, path))) throw new Failure(`${option}: "${path}" lies outside this step's inputs.`);
  return normalised(dir, path);
}

/** One spelling for `repo`, `./repo/`, `other/../repo` and its absolute path. It starts with `..` outside `dir`. */
export function normalised(dir: string, path: string): string {
  return relative(dir, resolve(dir, path)) || '.';
}

/** A path, and its real place among the inputs if it leads through symbolic links. */
export function spellingsOf(dir: string, given: string): string[] {
  const path = normalised(dir, given);
  if (!isMounted(dir, path)) return [path];
  const real = realpathSync(resolve(dir, path));
  // An input that is itself a link counts as the directory behind it.
  const inputs = readdirSync(dir).filter((input) => isMounted(dir, input));
  const places = inputs.map((input) => ({ input, behind: realpathSync(join(dir, input)) }));
  const holding = places.filter(({ behind }) => isInside(behind, real));
  return [...new Set([path, ...holding.map(({ input, behind }) => join(input, relative(behind, real)))])];
}

/** The input that a path lies in, if it is not mounted. For a path in the image that is `..`, which is always there. */
export function absentInput(dir: string, path: string): string | undefined {
  const input = inputOf(normalised(dir, path));
  return isMounted(dir, input) ? undefined : input;
}

/** Nearest first, and without `.` or `/`. */
export function pathAndParents(path: string): string[] {
  return path === dirname(path) ? [] : [path, ...pathAndParents(dirname(path))];
}

/** The input that holds a path. */
export function inputOf(path: string): string {
  return path.split('/')[0] ?? path;
}

/** Tells whether a normalised path is one of these places, or lies in one. */
export function withinAny(places: Iterable<string>): (path: string) => boolean {
  const all = new Set(places);
  return (path) => all.size > 0 && pathAndParents(path).some((each) => all.has(each));
}
