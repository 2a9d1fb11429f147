import ignore from 'ignore';
import picomatch from 'picomatch';

/** What one `.terraformignore` says. Paths are relative to its directory. */
export interface IgnoreRules {
  ignores(path: string, directory: boolean): boolean;
  /** Whether something may be brought back from inside an ignored directory. */
  readonly hasExceptions: boolean;
}

const GLOB = { dot: true, nobrace: true, noextglob: true, nonegate: true };

/**
 * Patterns are those of `.gitignore`. Unlike git, and like Terraform's own reader, go-slug, it lets the last matching
 * rule decide, so `!` brings a file back from an ignored directory.
 */
export function ignoreRules(text: string): IgnoreRules {
  // go-slug trims each line. An escaped space at the end stays, as in git.
  const lines = text.split(/\r?\n/).map((line) => line.replace(/^\s+|(?<!\\)\s+$/g, ''));
  const git = ignore({ ignorecase: false, allowRelativePaths: true }).add(lines);
  // The line `!*/` is git's way to look into every directory, and brings back no file.
  const rules = lines.filter((line) => !/^(#|!?[*/]*\/$|!?$)/.test(line) || line === '*/').map(ruleOf);
  const hasExceptions = rules.some(({ negated }) => negated);
  return {
    hasExceptions,
    ignores: (path, directory) =>
      git.ignores(directory ? `${path}/` : path) &&
      !(hasExceptions && rules.findLast(({ matches }) => matches(path, directory))?.negated),
  };
}

/** Whether git would ignore a file. `ignores` has the text of each file of patterns, by its directory. */
export function ignoredAsInGit(ignores: Readonly<Record<string, string>>): (path: string) => boolean {
  const all = Object.entries(ignores).map(([base, text]) => ({
    start: `${base}/`,
    git: ignore({ ignorecase: false, allowRelativePaths: true }).add(text),
  }));
  return (path) => all.some(({ start, git }) => path.startsWith(start) && git.ignores(path.slice(start.length)));
}

function ruleOf(line: string): { negated: boolean; matches: (path: string, directory: boolean) => boolean } {
  const negated = line.startsWith('!');
  const pattern = line.slice(Number(negated)).replace(/[()|+]/g, '\\$&');
  const glob = (pattern.startsWith('/') ? pattern.slice(1) : `**/${pattern}`).replace(/\/$/, '');
  const itself = picomatch(glob, GLOB);
  const below = picomatch(`${glob}/**/*`, GLOB);
  const ofDirectory = pattern.endsWith('/');
  return {
    negated,
    matches: (path, directory) =>
      ((directory || !ofDirectory) && itself(path)) || ((ofDirectory || !negated) && below(path)),
  };
}
