// Which versions of the engine a root module asks for.

import { dirname, join, relative } from 'node:path';
import { requiredVersions } from '../../config/modules.ts';
import { isInside } from '../../inputs/paths.ts';
import { type Constraint, parseConstraint } from '../../model/constraint.ts';
import type { EngineKind } from '../../model/engine.ts';
import { ParseFailure } from '../../runtime/failure.ts';
import { isFile, readTextFile } from '../../runtime/files.ts';

export interface Wanted {
  readonly constraint: Constraint;
  /** The constraint and where it was written, for messages: `"~> 1.9" in engine_version`. */
  readonly text: string;
}

export const ANY_VERSION: Wanted = { constraint: [], text: '"auto", as the configuration names no version' };

export function wantedBy(text: string, origin: string): Wanted {
  const constraint = parseConstraint(text);
  if (constraint) return { constraint, text: `"${text.trim()}" in ${origin}` };
  // A version file can be a link to any file, so only what may be meant as a version is quoted.
  const quoted = /^[ -~]{1,30}$/.test(text) ? `"${text}" in ${origin}` : `The text in ${origin}`;
  throw new ParseFailure(`${quoted} is neither a version, such as 1.9.8, nor a constraint, such as ~> 1.9.0.`);
}

/** What `auto` means for a root module. Version files count up to the directory `top`. */
export function wantedByModule(root: string, top: string, kind: EngineKind): Wanted {
  const file = nearestVersionFile(root, top, kind);
  const name = file && relative(dirname(top), file.path);
  // These words of tfenv and asdf name no version.
  if (name && !/^(latest|latest-allowed|system)$/.test(file.text)) return wantedBy(file.text, name);
  const all = requiredVersions(root, kind).map(({ text, file }) => wantedBy(text, `required_version of ${file}`));
  if (all.length === 0) return ANY_VERSION;
  return { constraint: all.flatMap(({ constraint }) => constraint), text: all.map(({ text }) => text).join(' and ') };
}

/** Only a file that speaks of this engine counts. In one directory, the engine's own file beats `.tool-versions`. */
export function nearestVersionFile(
  root: string,
  top: string,
  kind: EngineKind,
): { path: string; text: string } | undefined {
  for (let dir = root; isInside(top, dir); dir = dirname(dir)) {
    const [own, shared] = [join(dir, `.${kind}-version`), join(dir, '.tool-versions')];
    const [text] = linesOf(own);
    if (text) return { path: own, text };
    const [, version] =
      linesOf(shared)
        .map((line) => line.split(/\s+/))
        .find(([tool]) => tool === kind) ?? [];
    if (version) return { path: shared, text: version };
    if (dir === top) break;
  }
  return undefined;
}

function linesOf(file: string): string[] {
  const lines = isFile(file) ? readTextFile(file).split(/[\r\n]/) : [];
  return lines.map((line) => line.replace(/#.*/, '').trim()).filter(Boolean);
}
