import picomatch from 'picomatch';
import { matchesGlob } from '../../environment/find.ts';
import { readText } from '../../inputs/documents.ts';
import type { Retirement } from '../../options/actions.ts';
import { Failure } from '../../runtime/failure.ts';

/** The characters of names, and those of globs. A comma may stand only between braces. */
const NAME_OR_GLOB = /^(?![-!])(?:[\w.~$&+=:@*?[\]!^-]|\{[\w.~$&+=:@*?,-]+\})+$/;

/** Environments with the same result belong together. Without a match, a name is a group of its own. */
export function groupOf(name: string, { groupBy }: Retirement): string {
  return groupBy?.exec(name)?.[0] || `\0${name}`;
}

/** Tells whether `except_file` names an environment, its group, or another member of that, which need not exist. */
export function readSpared(dir: string, rules: Retirement): (name: string) => boolean {
  const { exceptFile: file } = rules;
  if (file === undefined) return () => false;
  const lines = readText(dir, file, 'except_file')
    .split('\n')
    .map((line) => line.trim());
  const isEntry = (line: string): boolean => line !== '' && !line.startsWith('#');
  // A list in another layout would match nothing, and so spare nothing.
  const odd = lines.findIndex((line) => isEntry(line) && (!NAME_OR_GLOB.test(line) || /^\[[^\]]*\]$/.test(line)));
  if (odd >= 0) {
    throw new Failure(`except_file: line ${odd + 1} of "${file}" is not one name or one glob. Nothing was destroyed.`);
  }
  const entries = lines.filter(isEntry);
  const globs = entries.map(matchesGlob);
  const groups = new Set(entries.filter((entry) => !picomatch.scan(entry).isGlob).map((name) => groupOf(name, rules)));
  return (name) => {
    const group = groupOf(name, rules);
    return groups.has(group) || globs.some((matches) => matches(name) || (!group.startsWith('\0') && matches(group)));
  };
}
