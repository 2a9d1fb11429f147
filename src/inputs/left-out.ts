// Files that a plan had and that are not stored. Their digests tell whether a later put has mounted the same.

import { existsSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { digest, digestFile } from '../runtime/digest.ts';
import { isDirectory, textIfAny } from '../runtime/files.ts';
import { type Entry, listFiles, type Selection } from './files.ts';

/** In place of a digest: whatever the later put has mounted will do. */
export const ANY_CONTENT = '';

/** All that lies in a selection's places, whether or not it is stored. Each `.git` is one entry. */
export function listEverything(dir: string, { roots, extras }: Pick<Selection, 'roots' | 'extras'>): Entry[] {
  const entries = listFiles(dir, { roots, extras, excluded: [], ignores: {} });
  const checkouts = entries.filter(({ path, directory }) => directory && existsSync(join(dir, path, '.git')));
  return [...entries, ...checkouts.map(({ path }) => directoryEntry(join(path, '.git')))];
}

/** All that lies in these directories beside what is `stored`. */
export function listUnstored(dir: string, directories: readonly string[], stored: ReadonlySet<string>): Entry[] {
  const others = directories.flatMap((path) =>
    readdirSync(join(dir, path))
      .map((name) => join(path, name))
      .filter((child) => !stored.has(child) && basename(child) !== '.terraform'),
  );
  const extras = others.filter((path) => !isGit({ path }));
  return [
    ...listEverything(dir, { roots: [], extras }),
    ...others.filter((path) => isGit({ path })).map(directoryEntry),
  ];
}

/** Whether `bundle: modules` leaves an entry out for where it lies. One digest stands for all of those, as they can be many. */
export function isBesideModules({ roots, modules }: Selection, entry: Entry): boolean {
  const within = (place: string): boolean => `${entry.path}/`.startsWith(`${place}/`);
  return modules !== undefined && roots.some(within) && !modules.some(within) && !isGit(entry);
}

export function directoryEntry(path: string): Entry {
  return { path, size: 0, mode: 0o755, directory: true };
}

export function isGit({ path }: Pick<Entry, 'path'>): boolean {
  return basename(path) === '.git';
}

/** Tells whether two puts have the same at a path. Two clones differ in their bytes, so of `.git` only the commit counts. */
export async function identityOf(dir: string, entry: Entry): Promise<string> {
  const path = join(dir, entry.path);
  if (isGit(entry)) return digest(commitOf(path));
  if (entry.directory) return 'directory';
  return entry.link === undefined ? digestFile(path) : `link to ${entry.link}`;
}

/** What must go for a `.git` to be no repository any more. Its objects, which can be large, need not be moved. */
export function headFiles(git: string): string[] {
  if (!isDirectory(git)) return [git];
  return readdirSync(git, { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? [] : [join(git, entry.name)],
  );
}

function commitOf(git: string): string {
  const read = (name: string): string => textIfAny(join(git, name)).trim();
  const head = read('HEAD');
  const branch = /^ref: (.*)/.exec(head)?.[1];
  if (!branch) return head;
  const packed = read('packed-refs')
    .split('\n')
    .find((line) => line.endsWith(` ${branch}`));
  return read(branch) || (packed?.split(' ')[0] ?? head);
}
