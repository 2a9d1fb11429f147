import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { log } from '../../concourse/log.ts';
import { pathsNamed } from '../../config/glob.ts';
import type { Bundle } from '../../history/bundle.ts';
import type { Surroundings } from '../../history/formats/current.ts';
import { digestFiles, type Entry, listFiles, listText, type Selection } from '../../inputs/files.ts';
import {
  ANY_CONTENT,
  directoryEntry,
  headFiles,
  identityOf,
  isBesideModules,
  isGit,
  listEverything,
} from '../../inputs/left-out.ts';
import type { Overlay } from '../../inputs/overlay.ts';
import { inputOf, isInside, isMounted } from '../../inputs/paths.ts';
import { Failure } from '../../runtime/failure.ts';

/** What the files are restored for, if that is more than a plan. */
export type Purpose = keyof Surroundings['needed'] | undefined;

/**
 * Puts a bundle's files back where they were. Whatever else is mounted in their places, such as a newer commit, is set
 * aside, except `keep` and the unstored files that are still the same. Fails if one of those is needed and is not there.
 */
export async function restoreFiles(
  { dir: unpacked, manifest: { selection, surroundings } }: Bundle,
  dir: string,
  overlay: Overlay,
  keep: readonly string[],
  purpose: Purpose,
): Promise<void> {
  const isKept = (path: string): boolean => keep.some((place) => isInside(place, path));
  // An older bundle does not say what was left out of it, so all that it ignores has to stay.
  const mounted = surroundings ? listSurroundings(dir, selection, surroundings) : listFiles(dir, selection, true);
  const leftOut = new Map(Object.entries(surroundings?.left_out ?? {}));
  const changed = new Set<string>();
  const rest = mounted.filter(
    (entry) => isBesideModules(selection, entry) && !leftOut.has(entry.path) && !isMounted(unpacked, entry.path),
  );
  const restIsSame = rest.length === 0 || surroundings?.rest === (await digestFiles(dir, rest));
  const same = new Set(restIsSame ? rest : []);
  // In reverse, a directory comes after its content.
  for (const entry of mounted.toReversed().filter((each) => !isKept(each.path) && !same.has(each))) {
    const [path, planned] = [join(dir, entry.path), leftOut.get(entry.path)];
    if (planned === ANY_CONTENT || (planned && planned === (await identityOf(dir, entry)))) continue;
    if (planned) changed.add(entry.path);
    if (isGit(entry)) for (const file of headFiles(path)) overlay.claim(file);
    else if (!entry.directory || (surroundings && isEmptied(entry, dir, unpacked))) overlay.claim(path);
  }
  overlay.merge(unpacked, dir, new Set(keep.map((path) => join(dir, path))));

  const needed = (purpose && surroundings?.needed[purpose]) || [];
  const missing = needed.filter((path) => changed.has(path) || !isMounted(dir, path));
  if (missing.length > 0) throw new Failure(missingText(missing, changed, purpose));
  if (!restIsSame)
    log.line('What lies beside the stored modules has changed since they were stored, and is set aside.');
  const hidden = [...changed].filter((path) => !isGit({ path })).sort();
  if (hidden.length > 0)
    log.line(`Set aside, because they were not stored and have changed since: ${listText(hidden)}.`);
}

function missingText(missing: readonly string[], changed: ReadonlySet<string>, purpose: Purpose): string {
  const inputs = [...new Set(missing.map(inputOf))];
  return (
    `The configuration reads ${listText(missing)}, which is not stored, and which this put ` +
    `${missing.some((path) => changed.has(path)) ? 'has in another version' : 'does not have'}. Nothing was changed. ` +
    `Give this put the ${inputs.length > 1 ? 'inputs' : 'input'} ${listText(inputs)} as the plan had it: get it with ` +
    `"passed", and list it in the step's "inputs". ${purpose === 'apply' ? 'Or run the plan job again.' : 'Or give terraform_source.'}`
  );
}

function listSurroundings(dir: string, selection: Selection, surroundings: Surroundings): Entry[] {
  const watched = surroundings.watched.flatMap(({ path, pattern }) => pathsNamed(dir, path, pattern));
  const git = Object.keys(surroundings.left_out).filter((path) => isGit({ path }) && isMounted(dir, path));
  const entries = listEverything(dir, { roots: selection.roots, extras: [...selection.extras, ...watched] });
  return [...new Map([...entries, ...git.map(directoryEntry)].map((entry) => [entry.path, entry])).values()];
}

/** A directory that the plan did not have, and whose files are all set aside. An input itself is a mount point. */
function isEmptied({ path }: Entry, dir: string, unpacked: string): boolean {
  if (!path.includes('/') || isMounted(unpacked, path)) return false;
  return lstatSync(join(dir, path)).isDirectory() && readdirSync(join(dir, path)).length === 0;
}
