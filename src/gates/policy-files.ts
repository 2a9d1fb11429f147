import { readdirSync, realpathSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { readText } from '../inputs/documents.ts';
import { isMounted } from '../inputs/paths.ts';
import type { PolicyFile, PolicyFiles, PolicySource } from '../model/plan.ts';
import { Failure, messageOf } from '../runtime/failure.ts';
import { isDirectory } from '../runtime/files.ts';
import { getOrAdd } from '../runtime/maps.ts';

const REGO = /\.rego$/i;
const DATA = /\.(json|ya?ml)$/i;
/** What Notepad makes of a name. Windows hides the added part. */
const SAVED_AS_TEXT = /\.(rego|json|ya?ml)\.txt$/i;

/**
 * Reads the files of `guard.policy`. A put does this first of all: a stored plan's files, overrides, and whatever runs
 * during a plan would otherwise be able to replace them.
 */
export function readPolicy(dir: string, entries: readonly string[]): PolicySource[] {
  // A file that several paths lead to is read once, and keeps the first of its names.
  const byRealPath = new Map<string, PolicyFile>();
  const read = (path: string): PolicyFile =>
    getOrAdd(byRealPath, realpathSync(resolve(dir, path)), () => ({ path, text: readText(dir, path, 'guard.policy') }));

  return entries.map((entry): PolicySource => {
    if (!isMounted(dir, entry)) {
      return {
        entry,
        fault: 'does not exist. If it is in another input, get that input, and list it under "inputs" in this put.',
      };
    }
    try {
      const paths = filesAt(dir, entry);
      const rego = paths.filter((path) => REGO.test(path)).map(read);
      const data = paths
        .filter((path) => DATA.test(path))
        .map((path) => ({ path, text: read(path).text, place: dirname(relative(entry, path)) }));
      if (rego.length + data.length > 0) return { entry, rego, data };
      return { entry, fault: 'holds no policy: there is no .rego, .json, .yaml or .yml file.' };
    } catch (error) {
      return { entry, fault: `cannot be read: ${messageOf(error)}` };
    }
  });
}

/** The files of several entries, each once. */
export function together(entries: readonly PolicyFiles[]): PolicyFiles {
  const data = entries.flatMap((entry) => entry.data);
  return {
    rego: [...new Set(entries.flatMap((entry) => entry.rego))],
    data: [...new Map(data.map((file) => [`${file.place}\0${file.text}`, file])).values()],
  };
}

/** Follows links. `above` has the real paths of the directories that led here, so that a loop ends. */
function filesAt(dir: string, path: string, above: readonly string[] = []): string[] {
  if (!isMounted(dir, path)) throw new Failure(`"${path}" is a link to something that is not mounted.`);
  const real = realpathSync(resolve(dir, path));
  if (!isDirectory(real)) {
    if (SAVED_AS_TEXT.test(path)) throw new Failure(`"${path}" would be passed over. Take ".txt" off its name.`);
    return [path];
  }
  if (above.includes(real) || basename(path) === '.git') return [];
  // Hidden names go last: in a mounted volume, they are the copies behind the names that people know.
  const names = readdirSync(real).sort();
  const ordered = [...names.filter((name) => !name.startsWith('.')), ...names.filter((name) => name.startsWith('.'))];
  return ordered.flatMap((name) => filesAt(dir, join(path, name), [...above, real]));
}
