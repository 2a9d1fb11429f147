import { globSync } from 'tinyglobby';
import { isDirectory } from '../runtime/files.ts';

/** The files that a pattern of `fileset` matches, relative to `base`. It leaves out `.git` and `.terraform`. */
export function filesMatching(base: string, pattern: string): string[] {
  if (!isDirectory(base)) return [];
  const ignore = ['**/.git/**', '**/.terraform/**'];
  return globSync(pattern.replace(/[()|+!]/g, '\\$&'), {
    cwd: base,
    dot: true,
    expandDirectories: false,
    ignore,
  }).sort();
}

/** Splits a pattern into the directory that its wildcards start in, and the rest. */
export function splitPattern(pattern: string): { fixed: string; rest: string } {
  const [, fixed = '', rest = ''] = /^([^*?[{\\]*\/)?(.*)$/s.exec(pattern) ?? [];
  return { fixed, rest: rest || '*' };
}
