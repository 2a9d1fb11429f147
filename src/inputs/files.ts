import { createHash } from 'node:crypto';
import { existsSync, lstatSync, readdirSync, readlinkSync, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { TOOLS_MARKER } from '../model/engine.ts';
import { digestFile } from '../runtime/digest.ts';
import { isFile, readTextFile } from '../runtime/files.ts';
import { gitCryptFiles } from './git-crypt.ts';
import { ignoreRules } from './ignore-rules.ts';
import { isGenerated } from './overlay.ts';
import { isInside, isMounted } from './paths.ts';

/** Which files belong to a plan. All paths are relative to the put's directory. */
export interface Selection {
  /** Included, except for what is excluded or ignored. */
  readonly roots: readonly string[];
  /** For `bundle: modules`: the only places within `roots` that are included. */
  readonly modules?: readonly string[];
  /** Asked for by name, so no `.terraformignore` applies. */
  readonly extras: readonly string[];
  readonly excluded: readonly string[];
  /** The text of each `.terraformignore`, by its directory. */
  readonly ignores: Readonly<Record<string, string>>;
}

export interface Entry {
  readonly path: string;
  readonly size: number;
  readonly mode: number;
  readonly directory: boolean;
  /** The target, if this is a symbolic link. */
  readonly link?: string;
}

export function only(...paths: string[]): Selection {
  return { roots: [], extras: paths, excluded: [], ignores: {} };
}

export function sizeOf(entries: readonly Pick<Entry, 'size'>[]): number {
  return entries.reduce((sum, { size }) => sum + size, 0);
}

/** Names the first few paths, for a message. */
export function listText(paths: readonly string[]): string {
  const shown = paths.slice(0, 10).map((path) => JSON.stringify(path));
  return shown.join(', ') + (paths.length > shown.length ? ` and ${paths.length - shown.length} more` : '');
}

export function readIgnores(dir: string, places: readonly string[]): Record<string, string> {
  const fileIn = (place: string): string => join(dir, place, '.terraformignore');
  return Object.fromEntries(
    places
      .filter((place) => isFile(fileIn(place)))
      .map((place) => [place, readTextFile(fileIn(place), join(place, '.terraformignore'))]),
  );
}

/**
 * Lists a selection in a fixed order, with what its links point to among the inputs.
 * An input that is itself a link counts as the directory behind it. The files of git-crypt count as ignored.
 */
export function listFiles(dir: string, selection: Selection, { withGitCrypt = false } = {}): Entry[] {
  const isEncrypted = gitCryptFiles(dir);
  const { roots, modules, extras, excluded, ignores } = selection;
  const files = Object.entries(ignores).map(([base, text]) => ({ base, rules: ignoreRules(text) }));
  const ignoring = (path: string, directory: boolean) =>
    files.filter(({ base, rules }) => {
      const inner = relative(base, path);
      return inner !== '' && isInside(base, path) && rules.ignores(inner, directory);
    });
  const entries = new Map<string, Entry>();
  const searched = new Set<string>();

  const visit = (path: string, filtered: boolean): void => {
    if (isGenerated(path) || entries.has(path) || searched.has(path)) return;
    const absolute = join(dir, path);
    const followed = !path.includes('/') && existsSync(absolute);
    const stats = followed ? statSync(absolute) : lstatSync(absolute, { throwIfNoEntry: false });
    const directory = stats?.isDirectory() ?? false;
    const ignored = filtered ? ignoring(path, directory) : [];
    if (!stats || ignored.some(({ rules }) => !directory || !rules.hasExceptions)) return;
    const link = stats.isSymbolicLink() ? readlinkSync(absolute) : undefined;
    if (!directory && link === undefined && !stats.isFile()) return;
    if (filtered && !withGitCrypt && stats.isFile() && isEncrypted(path)) return;
    // Engines and providers are too large to store or to hash, and no put may move them.
    if (directory && existsSync(join(absolute, TOOLS_MARKER))) return;
    if (ignored.length > 0) searched.add(path);
    else entries.set(path, { path, size: stats.isFile() ? stats.size : 0, mode: stats.mode & 0o777, directory, link });

    const target = link === undefined ? undefined : relative(dir, resolve(dirname(absolute), link));
    const children = directory ? readdirSync(absolute).map((name) => join(path, name)) : [];
    for (const next of target && isInside(dir, join(dir, target)) ? [target] : children) {
      if (!isNeverStored(basename(next)) && !excluded.includes(next)) visitWithLinks(next, filtered, next !== target);
    }
  };
  /** For a path that goes through a symbolic link, lists both the link and the path's real place. */
  const visitWithLinks = (path: string, filtered: boolean, direct = false): void => {
    const parts = path.split('/');
    for (let depth = 2; !direct && depth < parts.length; depth++) {
      const parent = parts.slice(0, depth).join('/');
      if (!isMounted(dir, parent)) return;
      if (!lstatSync(join(dir, parent)).isSymbolicLink()) continue;
      visit(parent, filtered);
      const real = resolve(dir, dirname(parent), readlinkSync(join(dir, parent)), ...parts.slice(depth));
      if (isInside(dir, real)) visitWithLinks(relative(dir, real), filtered);
      return;
    }
    visit(path, filtered);
  };

  for (const path of extras) visitWithLinks(path, false);
  for (const path of modules ?? roots) visitWithLinks(path, true);
  entries.delete('.');
  return [...entries.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** Of `.terraform`, only the modules are stored, and they are asked for by name. */
function isNeverStored(name: string): boolean {
  return name === '.git' || name === '.terraform';
}

/** Tells whether two checkouts hold the same. Of a mode only the executable bit counts, as in git. */
export async function digestFiles(dir: string, entries: readonly Entry[]): Promise<string> {
  const hash = createHash('sha256');
  for (const { path, mode, link } of entries.filter(({ directory }) => !directory)) {
    const content = link === undefined ? [mode & 0o100, await digestFile(join(dir, path))] : link;
    hash.update(JSON.stringify([path, content]));
  }
  return hash.digest('hex');
}
