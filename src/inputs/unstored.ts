// Files that a plan's put had and did not store. Their digests tell whether a later put has mounted the same.

import { lstatSync, readdirSync, readlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { digest, digestFile } from '../runtime/digest.ts';
import { isDirectory, statOf, textIfAny } from '../runtime/files.ts';
import { groupBy } from '../runtime/maps.ts';
import { digestFiles, type Entry } from './files.ts';
import { isGenerated } from './overlay.ts';
import { pathAndParents } from './paths.ts';

/** Beyond this many entries, the largest directories get one digest each. That keeps a bundle small. */
const MOST_LISTED = 2000;

export interface Digests {
  /** By path, for a file, a link, a directory or a `.git`. */
  readonly entries: Readonly<Record<string, string>>;
  /** By directory, for all that is in it and has no digest of its own. */
  readonly trees: Readonly<Record<string, string>>;
}

/** All that lies in these inputs, sorted. It follows no link but an input itself, and each `.git` is one entry. */
export function listInputs(dir: string, inputs: readonly string[], skip?: (path: string) => boolean): Entry[] {
  const entries: Entry[] = [];
  const visit = (path: string): void => {
    const absolute = join(dir, path);
    const stats = path.includes('/') ? lstatSync(absolute, { throwIfNoEntry: false }) : statOf(absolute);
    if (!stats || isGenerated(path) || skip?.(path)) return;
    const link = stats.isSymbolicLink() ? readlinkSync(absolute) : undefined;
    const directory = stats.isDirectory();
    if (!directory && link === undefined && !stats.isFile()) return;
    entries.push({ path, size: stats.size, mode: stats.mode & 0o777, directory, link });
    if (directory && !isGit({ path })) for (const name of readdirSync(absolute)) visit(`${path}/${name}`);
  };
  for (const input of inputs) visit(input);
  return entries.sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** The paths in `apart` get a digest of their own in any case. */
export async function digestsOf(dir: string, unstored: readonly Entry[], apart: ReadonlySet<string>): Promise<Digests> {
  const directories = new Set(unstored.filter(({ directory }) => directory).map(({ path }) => path));
  const outermost = (entry: Entry): string =>
    apart.has(entry.path) || isGit(entry)
      ? ''
      : (pathAndParents(entry.path).findLast((each) => directories.has(each)) ?? '');
  const entries: [string, string][] = [];
  const trees: [string, string][] = [];
  for (const [tree, members] of [...groupBy(unstored, outermost)].sort(([, a], [, b]) => a.length - b.length)) {
    if (tree !== '' && entries.length + members.length > MOST_LISTED)
      trees.push([tree, await digestFiles(dir, members)]);
    else for (const entry of members) entries.push([entry.path, await identityOf(dir, entry)]);
  }
  return { entries: Object.fromEntries(entries), trees: Object.fromEntries(trees) };
}

/** Finds the entries that are not as they were. Each has the path to name in a message: its own, or that of its tree. */
export async function differences(
  dir: string,
  mounted: readonly Entry[],
  digests: Digests,
): Promise<{ entry: Entry; place: string; kind: 'changed' | 'new' }[]> {
  const known = new Map(Object.entries(digests.entries));
  const trees = new Map(Object.entries(digests.trees));
  const treeOf = ({ path }: Entry): string =>
    known.has(path) ? '' : (pathAndParents(path).find((each) => trees.has(each)) ?? '');
  const found: Awaited<ReturnType<typeof differences>> = [];
  for (const [tree, members] of groupBy(mounted, treeOf)) {
    if (
      tree !== '' &&
      trees.get(tree) ===
        (await digestFiles(
          dir,
          members.filter((each) => !isGit(each)),
        ))
    )
      continue;
    for (const entry of members) {
      const was = known.get(entry.path);
      if (was !== undefined && was === (await identityOf(dir, entry))) continue;
      found.push({ entry, place: tree || entry.path, kind: tree !== '' || was !== undefined ? 'changed' : 'new' });
    }
  }
  return found;
}

export function directoryEntry(path: string): Entry {
  return { path, size: 0, mode: 0o755, directory: true };
}

export function isGit({ path }: Pick<Entry, 'path'>): boolean {
  return basename(path) === '.git';
}

/** Tells whether two puts have the same at a path. Two clones differ in their bytes, so of `.git` only the commit counts. */
async function identityOf(dir: string, entry: Entry): Promise<string> {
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
