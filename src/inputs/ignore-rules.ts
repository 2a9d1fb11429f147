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
 * rule decide, so `!` brings a file back from an ignored directory. With `asGit` it does not.
 */
export function ignoreRules(text: string, asGit = false): IgnoreRules {
  // go-slug trims each line. An escaped space at the end stays, as in git.
  const lines = asGit ? [] : text.split(/\r?\n/).map((line) => line.replace(/^\s+|(?<!\\)\s+$/g, ''));
  const git = ignore({ ignorecase: false, allowRelativePaths: true }).add(asGit ? text : lines);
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

function ruleOf(line: string): { negated: boolean; matches: (path: string, directory: boolean) => boolean } {
  const negated = line.startsWith('!');
  const pattern = line.slice(Number(negated)).replace(/[()|+]/g, '\\$&');
  const glob = (pattern.startsWith('/') ? pattern.slice(1) : `**/${pattern}`).replace(/\/$/, '');
  const [itself, below] = [picomatch(glob, GLOB), picomatch(`${glob}/**/*`, GLOB)];
  const ofDirectory = pattern.endsWith('/');
  return {
    negated,
    matches: (path, directory) =>
      ((directory || !ofDirectory) && itself(path)) || ((ofDirectory || !negated) && below(path)),
  };
}
