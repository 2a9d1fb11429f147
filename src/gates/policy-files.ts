import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { readText } from '../inputs/documents.ts';
import { isMounted, requirePath } from '../inputs/paths.ts';
import type { PolicySource } from '../model/plan.ts';
import { messageOf } from '../runtime/failure.ts';
import { isDirectory } from '../runtime/files.ts';

/** A rule that Conftest asks for, and that is a set of messages. It passes over one that is only true or a string. */
const FIRING_RULE = /^\s*(deny|violation|warn)(_\w+)?\s*(\[|contains\b|:?=\s*[[{]|:?=\s*[a-z][\w.]*\(.*\[)/m;
const SILENT_RULE = /^(?:default\s+)?(deny|violation)\s*(?:if\b|\{|:?=\s*(?:true|false|"|sprintf))/m;

/**
 * Reads the files of `guard.policy`. A put does this first of all: a stored plan's files, overrides, and whatever runs
 * during a plan would otherwise be able to replace them.
 */
export function readPolicy(dir: string, entries: readonly string[]): PolicySource[] {
  const sources = entries.map((entry): PolicySource => {
    if (!isMounted(dir, entry)) {
      return {
        entry,
        fault: 'does not exist. If it is in another input, get that input, and list it under "inputs" in this put.',
      };
    }
    try {
      const files = Object.fromEntries(
        regoFiles(dir, entry).map((path) => [path, readText(dir, path, 'guard.policy')]),
      );
      return Object.keys(files).length > 0
        ? { entry, files }
        : { entry, fault: 'holds no policy: there is no .rego file.' };
    } catch (error) {
      return { entry, fault: `cannot be read: ${messageOf(error)}` };
    }
  });
  const all = sources.flatMap((source) => ('files' in source ? Object.values(source.files) : []));
  return sources.map((source) => {
    const fault = 'files' in source && whyIneffective(source.files, all);
    return fault ? { entry: source.entry, fault } : source;
  });
}

function regoFiles(dir: string, entry: string): string[] {
  const path = requirePath(dir, entry, 'guard.policy');
  if (!isDirectory(path)) return entry.endsWith('.rego') ? [entry] : [];
  const names = readdirSync(path, { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.rego'));
  return names.sort().map((name) => join(entry, name));
}

function whyIneffective(files: Readonly<Record<string, string>>, all: readonly string[]): string | undefined {
  for (const [path, text] of Object.entries(files)) {
    const [, name] = SILENT_RULE.exec(text) ?? [];
    if (name)
      return `has a "${name}" rule in ${path} that gives no message, which Conftest ignores. Write "${name} contains msg if { … }".`;
  }
  const packageOf = (text: string): string | undefined => /^\s*package\s+([\w.]+)/m.exec(text)?.[1];
  const others = all.filter((text) => !Object.values(files).includes(text));
  // An entry may be a library for the rules of another.
  const serves = (text: string): boolean =>
    others.some((other) => packageOf(other) === packageOf(text) || other.includes(`data.${packageOf(text)}`));
  const misspelt = (text: string): boolean => /^\s*(den|violat|warn)\w*\s*(\[|contains\b)/im.test(text);
  if (Object.values(files).some((text) => FIRING_RULE.test(text) || (serves(text) && !misspelt(text))))
    return undefined;
  // A file that does not parse has no package either. Conftest says what is wrong with it.
  return Object.values(files).every(packageOf)
    ? 'has no rule that could fire. Rules are named deny, violation or warn.'
    : undefined;
}
