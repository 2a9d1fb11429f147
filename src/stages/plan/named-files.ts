// Which files are stored because the configuration names them.
import { dirname, join } from 'node:path';
import type { NamedPath } from '../../config/paths/list.ts';
import { looksLikeCredential } from '../../inputs/credentials.ts';
import { type Entry, listFiles, only, type Selection, sizeOf } from '../../inputs/files.ts';
import { inputOf, isInside, spellingsOf, withinAny } from '../../inputs/paths.ts';
import { directoryEntry, isGit } from '../../inputs/unstored.ts';
import { isDirectory } from '../../runtime/files.ts';
import { MIB } from '../../runtime/limits.ts';
import { addTo, getOrAdd, groupBy } from '../../runtime/maps.ts';

/** A function reads one file. If we cannot tell which, a directory larger than this is not worth storing for it. */
const LARGEST_GUESS = 16 * MIB;

/** What is stored in any case. */
export interface Base {
  readonly dir: string;
  readonly root: string | undefined;
  readonly selection: Selection;
  readonly entries: readonly Entry[];
  /** How many bytes more fit. */
  readonly room: number;
  readonly isNeverStored: (path: string) => boolean;
}

export interface NamedFiles {
  readonly stored: readonly Entry[];
  /** The files that are named and not stored, each with what names it. */
  readonly leftOut: ReadonlyMap<string, readonly NamedPath[]>;
  /** Those of them that look like credentials. */
  readonly credentials: readonly string[];
}

/** Whether a file is kept out of the bundle because it looks like a credential. */
export function isForeignCredential(dir: string, { roots, extras }: Selection): (entry: Entry) => boolean {
  const own = new Set(roots.map(inputOf));
  const isIncluded = withinAny(extras.flatMap((path) => spellingsOf(dir, path)));
  return (entry) => !own.has(inputOf(entry.path)) && !isIncluded(entry.path) && looksLikeCredential(dir, entry);
}

export function namedFiles(named: readonly NamedPath[], base: Base): NamedFiles {
  const places = new Places(base);
  const wanted = [...groupBy(named, ({ path, use, match }) => `${use} ${match} ${path}`).values()].map((names) => ({
    names,
    sure: names[0]?.match === 'named',
    files: places.filesOf(names[0] as NamedPath).filter(({ path }) => !places.stored.has(path)),
  }));
  const namesOf = new Map<string, NamedPath[]>();
  for (const { names, files } of wanted.filter(({ sure }) => sure)) {
    for (const { path } of files) for (const name of names) addTo(namesOf, path, name);
  }

  const looksSecret = isForeignCredential(base.dir, base.selection);
  const secret = new Map<string, boolean>();
  const mayStore = (file: Entry): boolean => {
    if (base.isNeverStored(file.path) || isGit(file)) return false;
    if (places.spared.has(file.path)) return true;
    const signsIn = namesOf.get(file.path)?.every((name) => name.signsIn);
    return !signsIn && !getOrAdd(secret, file.path, () => looksSecret(file));
  };
  const stored = new Map<string, Entry>();
  let { room } = base;
  // What is surely named gets the room first, and within that the smallest.
  for (const { names, sure, files } of wanted.toSorted(
    (a, b) => Number(b.sure) - Number(a.sure) || sizeOf(a.files) - sizeOf(b.files),
  )) {
    if (!sure && names.every(({ signsIn }) => signsIn)) continue;
    const more = files.filter((file) => !stored.has(file.path) && mayStore(file));
    if (sizeOf(more) > (!sure && names[0]?.use === 'function' ? Math.min(room, LARGEST_GUESS) : room)) continue;
    room -= sizeOf(more);
    for (const file of more) stored.set(file.path, file);
  }
  const leftOut = new Map([...namesOf].filter(([path]) => !stored.has(path)));
  return { stored: [...stored.values()], leftOut, credentials: [...leftOut.keys()].filter((path) => secret.get(path)) };
}

/** Tells which entries a named path stands for. */
class Places {
  readonly stored: ReadonlySet<string>;
  /** What `bundle: modules` leaves out, and `bundle: input` would have stored without being asked. */
  readonly spared: ReadonlyMap<string, Entry>;
  private readonly listings = new Map<string, Entry[]>();

  constructor(private readonly base: Base) {
    const { dir, selection, entries } = base;
    this.stored = new Set(entries.map(({ path }) => path));
    const whole = selection.modules ? listFiles(dir, { ...selection, modules: undefined }) : [];
    this.spared = new Map(whole.filter(({ path }) => !this.stored.has(path)).map((entry) => [entry.path, entry]));
  }

  filesOf(named: NamedPath): Entry[] {
    const { dir, selection } = this.base;
    const { path, use, match } = named;
    if (isGit(named)) return [directoryEntry(path)];
    // The apply may make the file, and then needs the directory for it.
    if (match === 'absent') return this.directoryAt(dirname(path));
    if (!isDirectory(join(dir, path))) return this.listing(path);
    if (this.isOrdinary(named)) return [...this.spared.values()].filter((entry) => isInside(path, entry.path));
    const files = this.listing(path);
    // A variables file counts only if it is surely read.
    return use === 'attribute' && match === 'named'
      ? files
      : files.filter((file) => !selection.excluded.includes(file.path));
  }

  private listing(path: string): Entry[] {
    return getOrAdd(this.listings, path, () => listFiles(this.base.dir, only(path)));
  }

  /** To mention a directory such as `path.module` is no reason to store what is ignored in it. */
  private isOrdinary({ path, use, match }: NamedPath): boolean {
    const { dir, root = '.' } = this.base;
    if (isInside(path, root) || path === '.') return true;
    if (match === 'open' && this.spared.has(path)) return true;
    if (!this.stored.has(path)) return false;
    return (match === 'open' || use !== 'attribute') && spellingsOf(dir, path).every((each) => this.stored.has(each));
  }

  private directoryAt(path: string): Entry[] {
    const { dir } = this.base;
    const isPlain = path !== '.' && isDirectory(join(dir, path)) && spellingsOf(dir, path).length === 1;
    return isPlain ? [directoryEntry(path)] : [];
  }
}
