import { readdirSync, type Stats, statSync } from 'node:fs';
import { join } from 'node:path';
import picomatch from 'picomatch';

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
  return statOf(base)?.isDirectory() ? walk('', pattern.split('/').length + Number(deep)) : [];
}

/** Undefined for text that names nothing, including text that is too long to be a path. */
export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}
