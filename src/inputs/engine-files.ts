// Files that the engine finds by their names. One whose name is nearly right would have no effect, and no error.

import { basename, join, relative } from 'node:path';
import type { EngineKind } from '../model/engine.ts';
import { Failure } from '../runtime/failure.ts';
import { namesIn } from '../runtime/files.ts';
import type { NamedFile } from './documents.ts';

const CONFIGURATION = /\.(tf|tofu)(\.json)?$/;
const VARIABLES = /(^terraform|\.auto)\.tfvars(\.json)?$/;

/** Refuses an override file that looks like one for the engine, if the engine would pass over it. */
export function assertEngineReads({ path, option }: NamedFile, engine: EngineKind): void {
  const name = basename(path);
  const refuse = (reason: string): never => {
    throw new Failure(`${option}: the engine would not read "${path}". ${reason}`);
  };
  // Notepad adds ".txt", and Windows hides it.
  const meant = name.toLowerCase().replace(/\.txt$/, '');
  for (const ending of [CONFIGURATION, VARIABLES]) {
    if (ending.test(meant) && !ending.test(name)) refuse(`Name it "${meant}".`);
  }
  if (CONFIGURATION.test(name) && name.startsWith('.')) refuse('It passes over names that start with a dot.');
  if (/\.tofu(\.json)?$/.test(name) && engine !== 'opentofu') refuse('It needs "engine: opentofu".');
}

/** Terraform passes over `.tofu` files, and would destroy all that they declare. A `.tf` twin is written for it. */
export function assertOwnEngine(top: string, modules: readonly string[], engine: EngineKind): void {
  const alone = (dir: string): string[] => {
    const names = namesIn(dir).filter((name) => CONFIGURATION.test(name) && !name.startsWith('.'));
    const hasTwin = (name: string): boolean => names.includes(name.replace(/\.tofu(\.json)?$/, '.tf$1'));
    return names.filter((name) => !hasTwin(name)).map((name) => relative(top, join(dir, name)));
  };
  const unread = engine === 'opentofu' ? [] : [...new Set(modules)].flatMap(alone);
  if (unread.length === 0) return;
  throw new Failure(
    `Terraform would not read ${unread.map((path) => `"${path}"`).join(', ')}, and would destroy what is declared there. ` +
      'Set "engine: opentofu" in source, or give each .tofu file a .tf file of the same name.',
  );
}
