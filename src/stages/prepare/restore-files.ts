import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { log } from '../../concourse/log.ts';
import { filesMatching } from '../../config/glob.ts';
import type { Bundle } from '../../history/bundle.ts';
import type { UnstoredFiles } from '../../history/formats/current.ts';
import { withUtf8Names } from '../../inputs/byte-names.ts';
import { type Entry, listText } from '../../inputs/files.ts';
import { ignoredAsInGit } from '../../inputs/ignore-rules.ts';
import { inputOf, isInside, isMounted, withinAny } from '../../inputs/paths.ts';
import { differences, headFiles, isGit, listInputs } from '../../inputs/unstored.ts';
import type { Intent } from '../../model/summary.ts';
import { Failure } from '../../runtime/failure.ts';
import type { Put } from './inputs.ts';
import { mentionedPaths, programPaths } from './option-paths.ts';

export interface Restoring {
  /** What the files are needed for, if that is more than a plan. */
  readonly neededFor: Intent | undefined;
  /** Mounted paths that take the place of the stored ones. */
  readonly keep: readonly string[];
}

/** What a bundle's files have displaced, by the paths to name in a message. */
export interface SetAside {
  readonly changed: readonly string[];
  readonly added: readonly string[];
}

/**
 * Puts a bundle's files back where they were. In the inputs that the plan had, all else is set aside unless it is
 * unchanged, is fresh, or is named by this put's own options. Fails if a file that is needed is then missing.
 */
export function restoreFiles(bundle: Bundle, put: Put, { neededFor, keep }: Restoring): Promise<SetAside> {
  const { dir, overlay } = put;
  const { root, selection, unstored_files: unstored } = bundle.manifest;
  return withUtf8Names(dir, overlay, async () => {
    const stored = new Set(listInputs(bundle.dir, readdirSync(bundle.dir)).map(({ path }) => path));
    const preferred = [...keep, ...put.fresh, ...programPaths(put, root)];
    // To spare a directory of the configuration would be to keep what a newer commit has added to it.
    const isConfiguration = (path: string): boolean =>
      selection.roots.some((top) => isInside(path, top) || (isInside(top, path) && stored.has(path)));
    const stays = withinAny([...preferred, ...mentionedPaths(put, root).filter((path) => !isConfiguration(path))]);

    const mounted = listWatched(dir, unstored).filter(({ path }) => !stored.has(path));
    const different = (await differences(dir, mounted, unstored)).filter(({ entry }) => !stays(entry.path));
    // In this order, a directory comes after its content.
    for (const { entry } of different.toSorted((a, b) => (a.entry.path < b.entry.path ? 1 : -1))) setAside(entry, put);
    overlay.merge(bundle.dir, dir, new Set(preferred.map((path) => join(dir, path))));

    const changed = new Set(different.map(({ entry }) => entry.path));
    const needed = neededFor ? unstored.needed[neededFor] : [];
    const missing = needed.filter((path) => changed.has(path) || !isMounted(dir, path));
    if (missing.length > 0) throw new Failure(missingText(missing, { changed, unstored, neededFor }));
    const files = different.filter(({ entry }) => !entry.directory && !isGit(entry));
    const placesOf = (wanted: string): string[] => [
      ...new Set(files.filter(({ kind }) => kind === wanted).map(({ place }) => place)),
    ];
    return { changed: placesOf('changed'), added: placesOf('new') };
  });
}

export function logSetAside({ changed, added }: SetAside): void {
  if (changed.length > 0)
    log.line(`Set aside, because they were not stored and have changed since: ${listText(changed)}.`);
  if (added.length > 0) log.line(`Set aside, because the plan did not have them: ${listText(added)}.`);
}

function listWatched(dir: string, { watched, unwatched, entries, fresh }: UnstoredFiles): Entry[] {
  const places = watched.flatMap(({ path, pattern }) =>
    pattern ? filesMatching(join(dir, path), pattern).map((name) => join(path, name)) : path,
  );
  const isWatched = withinAny(places);
  const isUnwatched = ignoredAsInGit(unwatched);
  const skipped = new Set(fresh);
  const inputs = new Set([...places, ...Object.keys(entries)].map(inputOf));
  return listInputs(dir, [...inputs], (path) => skipped.has(path)).filter(
    ({ path }) => Object.hasOwn(entries, path) || (isWatched(path) && !isUnwatched(path)),
  );
}

/** A directory goes only once it is empty. An input itself is a mount point, and stays. */
function setAside(entry: Entry, { dir, overlay }: Put): void {
  const path = join(dir, entry.path);
  if (isGit(entry)) for (const file of headFiles(path)) overlay.claim(file);
  else if (!entry.directory || (entry.path.includes('/') && readdirSync(path).length === 0)) overlay.claim(path);
}

function missingText(
  missing: readonly string[],
  { changed, unstored, neededFor }: { changed: ReadonlySet<string>; unstored: UnstoredFiles; neededFor?: Intent },
): string {
  const inputs = [...new Set(missing.map(inputOf))];
  const start =
    `The configuration reads ${listText(missing)}, which is not stored, and which this put ` +
    `${missing.some((path) => changed.has(path)) ? 'has in another version' : 'does not have'}. Nothing was changed. `;
  const mount = `Give this put the ${inputs.length > 1 ? 'inputs' : 'input'} ${listText(inputs)}`;
  const otherwise = neededFor === 'apply' ? 'Or run the plan job again.' : 'Or give terraform_source.';
  if (missing.every(withinAny(unstored.fresh))) return `${start}${mount}: list what makes it in the step's "inputs".`;
  const same = `${start}${mount} as the plan had it: get it with "passed", and list it in the step's "inputs".`;
  const credentials = JSON.stringify(missing.filter((path) => unstored.credentials.includes(path)));
  if (credentials === '[]') return `${same} ${otherwise}`;
  return (
    `${same}\nIt was left out because it looks like a credential. If each job makes its own, add this to source:\n` +
    `  fresh: ${credentials}\nTo store it with the plan, add this to the params of the put that plans, and plan again:\n` +
    `  include: ${credentials}`
  );
}
