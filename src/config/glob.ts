import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import picomatch from 'picomatch';
import { isDirectory, statOf } from '../runtime/files.ts';

/** The files that a pattern of `fileset` matches, relative to `base`. It leaves out `.git` and `.terraform`. */
export function filesMatching(base: string, pattern: string): string[] {
  const matches = picomatch(pattern.replace(/[()|+]/g, '\\$&'), { dot: true, noextglob: true, nonegate: true });
  const deep = pattern.includes('**');
  const walk = (inner: string, levels: number): string[] =>
    readdirSync(join(base, inner), { withFileTypes: true }).flatMap((entry) => {
      const path = join(inner, entry.name);
      const stats = entry.isSymbolicLink() ? statOf(join(base, path)) : entry;
      if (!stats?.isDirectory()) return stats?.isFile() && matches(path) ? [path] : [];
      // Links can form a cycle, so they always count against the levels.
      const left = deep && stats === entry ? levels : levels - 1;
      return left > 0 && !/^\.(git|terraform)$/.test(entry.name) ? walk(path, left) : [];
    });
  return isDirectory(base) ? walk('', pattern.split('/').length + Number(deep)) : [];
}

/** A path in `dir`, or with `pattern` the files below it that match. */
export function pathsNamed(dir: string, path: string, pattern: string | undefined): string[] {
  return pattern ? filesMatching(join(dir, path), pattern).map((name) => join(path, name)) : [path];
}
