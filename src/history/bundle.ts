import { createWriteStream, existsSync, readFileSync, realpathSync, renameSync, type Stats } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { type Entry, sizeOf } from '../inputs/files.ts';
import { isInside, pathAndParents } from '../inputs/paths.ts';
import { Failure, messageOf } from '../runtime/failure.ts';
import { makeLink } from '../runtime/files.ts';
import { scratchDirectory, scratchFile, scratchPath } from '../runtime/scratch.ts';
import { secrets } from '../secrets/step.ts';
import type { Manifest, ObjectRef } from './formats/current.ts';
import { upgrade } from './formats/format.ts';
import { MANIFEST } from './formats/manifest.ts';
import type { History } from './history.ts';

const META = '.concourse-terraform';
const LIMIT_MIB = 256;
/** tar holds on to some kilobytes for each file that it has yet to pack. */
const MOST_QUEUED = 256;

/** What the caller of `packBundle` says about the files. */
export type BundleFacts = Omit<Manifest, 'format' | 'links'>;

export interface Bundle {
  readonly stored: ObjectRef;
  readonly manifest: Manifest;
  /** Holds the files at their places relative to the put's directory. */
  readonly dir: string;
  readonly planFile: string | undefined;
  /** Putting the files in place moves them out of `dir`. This gives them once more. */
  unpackAgain(): Promise<Bundle>;
}

type Sized = Pick<Entry, 'path' | 'size'>;

/** How many bytes more a bundle of these files can take. Negative if they are too large. */
export function roomBeside(entries: readonly Sized[]): number {
  return LIMIT_MIB * 2 ** 20 - sizeOf(entries);
}

export function assertBundleFits(entries: readonly Sized[]): void {
  if (roomBeside(entries) < 0) throw new Failure(tooLargeText(entries));
}

export function tooLargeText(entries: readonly Sized[]): string {
  const mib = (bytes: number): number => Math.ceil(bytes / 2 ** 20);
  const sizes = new Map<string, number>();
  for (const { path, size } of entries) {
    // Small files are added up by directory.
    const place = size > 2 ** 24 ? path : path.split('/').slice(0, 3).join('/');
    sizes.set(place, (sizes.get(place) ?? 0) + size);
  }
  const largest = [...sizes].sort(([, a], [, b]) => b - a).slice(0, 5);
  return (
    `The files to store come to ${mib(sizeOf(entries))} MiB, and the limit is ${LIMIT_MIB} MiB. The largest are:\n` +
    largest.map(([path, size]) => `  ${path} (${mib(size)} MiB)\n`).join('') +
    'Name what the apply does not need in a .terraformignore file, in the root module or at the top of its input. ' +
    'With "bundle: modules", what lies outside the root module and the modules that it calls is left out.'
  );
}

/** Writes a gzipped tar. What `later` gives goes in last, so `first` is packed while that is being worked out. */
export async function packBundle(
  dir: string,
  first: readonly Entry[],
  planFile: string | undefined,
  later: Promise<{ entries: readonly Entry[]; facts: BundleFacts }>,
): Promise<string> {
  const { Pack } = await import('tar');
  const renamed = new Map(planFile ? [[planFile, `${META}/plan`]] : []);
  const statCache = new Map<string, Stats>();
  let queued = 0;
  let resume = (): void => {};
  const pack = new Pack({
    statCache,
    cwd: dir,
    gzip: { level: 1 },
    noDirRecurse: true,
    follow: true,
    preservePaths: true,
    strict: true,
    maxReadSize: 2 ** 20,
    // A cache that never hits makes tar store each hard link as an ordinary file.
    linkCache: Object.assign(new Map(), { get: () => undefined }),
    onWriteEntry: (entry) => {
      entry.path = renamed.get(entry.path) ?? entry.path;
      statCache.delete(entry.absolute);
      if (--queued < MOST_QUEUED / 2) resume();
    },
  });
  const file = scratchPath('bundle.tar.gz');
  const add = async (entries: readonly Entry[]): Promise<void> => {
    for (const { path } of entries.filter(({ link }) => link === undefined)) {
      pack.add(`./${path}`);
      if (++queued < MOST_QUEUED) continue;
      await new Promise<void>((done) => {
        resume = done;
      });
    }
  };
  const addAll = async (): Promise<void> => {
    await add(first);
    if (planFile) pack.add(planFile);
    const { entries: more, facts } = await later;
    await add(more);
    const entries = [...first, ...more];
    const links = Object.fromEntries(entries.flatMap(({ path, link }) => (link === undefined ? [] : [[path, link]])));
    const manifest: Manifest = { format: MANIFEST.newest, ...facts, links };
    const manifestFile = scratchFile('manifest.json', JSON.stringify(manifest));
    renamed.set(manifestFile, `${META}/manifest.json`);
    pack.add(manifestFile).end();
  };
  await Promise.all([pipeline(pack, createWriteStream(file, { mode: 0o600 })), addAll()]);
  return file;
}

export async function loadBundle(history: History, stored: ObjectRef): Promise<Bundle> {
  return unpackBundle(await history.require({ id: stored.id, kind: 'bundle' }, stored.digest), stored);
}

/** Unpacks no other file, and tells the masker nothing. */
export async function loadManifest(history: History, { id, digest }: ObjectRef): Promise<Manifest> {
  const file = await history.require({ id, kind: 'bundle' }, digest);
  const { extract } = await import('tar');
  const dir = scratchDirectory('manifest');
  extract({ file, sync: true, cwd: dir, strict: true, maxReadSize: 2 ** 15 }, [`${META}/manifest.json`]);
  return manifestIn(join(dir, META), id);
}

export async function unpackBundle(file: string, stored: ObjectRef): Promise<Bundle> {
  const { id } = stored;
  const { extract } = await import('tar');
  const dir = realpathSync(scratchDirectory('bundle'));
  const meta = scratchPath('meta');
  try {
    extract({
      file,
      sync: true,
      cwd: dir,
      strict: true,
      chmod: true,
      processUmask: 0,
      preserveOwner: false,
      // Each piece is unzipped whole in memory, and can grow a thousandfold.
      maxReadSize: 2 ** 15,
      filter: (_, entry) => 'type' in entry && ['File', 'Directory'].includes(entry.type),
    });
    renameSync(join(dir, META), meta);
    const manifest = manifestIn(meta, id);
    secrets.fromStored(manifest);
    const { root = '.', selection, unstored_files: unstored } = manifest;
    const around = [...unstored.watched.map(({ path }) => path), ...Object.keys(unstored.entries)];
    for (const path of [root, ...selection.roots, ...selection.extras, ...around]) {
      assertInside(dir, resolve(dir, path));
    }
    for (const [path, target] of Object.entries(manifest.links)) restoreLink(dir, resolve(dir, path), target);
    const planFile = existsSync(join(meta, 'plan')) ? join(meta, 'plan') : undefined;
    return { stored, manifest, dir, planFile, unpackAgain: () => unpackBundle(file, stored) };
  } catch (error) {
    throw error instanceof Failure ? error : new Failure(`The bundle of ${id} is refused: ${messageOf(error)}`);
  }
}

function manifestIn(meta: string, id: string): Manifest {
  const document = JSON.parse(readFileSync(join(meta, 'manifest.json'), 'utf8'));
  const manifest = upgrade(MANIFEST, document, `The bundle of ${id}`);
  if (!manifest) throw new Error('its manifest is damaged.');
  return manifest;
}

function restoreLink(dir: string, path: string, target: string): void {
  assertInside(dir, realpathSync(pathAndParents(dirname(path)).find(existsSync) ?? '/'));
  makeLink(target, path);
}

function assertInside(dir: string, path: string): void {
  if (!isInside(dir, path)) throw new Error('it holds a path that leads out of its directory.');
}
