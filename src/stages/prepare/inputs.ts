import { resolve } from 'node:path';
import type { RootModule } from '../../config/root-module.ts';
import type { InitFlags } from '../../engine/args.ts';
import type { Selection } from '../../inputs/files.ts';
import type { Overlay } from '../../inputs/overlay.ts';
import { amongInputs, isInside, requirePath, spellingsOf } from '../../inputs/paths.ts';
import { readVariables } from '../../inputs/variables.ts';
import type { Commit, Upstream } from '../../model/review.ts';
import type { Variable } from '../../model/variables.ts';
import type { Provisioning, PutSettings } from '../../options/put.ts';
import { taskFiles } from '../../provision/tasks/resolve.ts';

/** A root module, in place among the put's inputs, with its variables. */
export interface Configuration {
  /** Relative to the put's directory. */
  readonly root: string;
  readonly module: RootModule;
  readonly variables: readonly Variable[];
  readonly imports: ReadonlyMap<string, string>;
  readonly initFlags: InitFlags;
  /** The put's `engine_version`, or else the one that stored inputs were made with. */
  readonly engineVersion: string | undefined;
  /** The version that made the stored plan. With `engineVersion`, it is the one that is chosen. */
  readonly plannedBy?: string;
}

/** The files and values that a plan is made from, or that a stored plan was made from. */
export interface Inputs {
  /** The put's directory. */
  readonly dir: string;
  /** Our changes to the files in it. */
  readonly overlay: Overlay;
  /** Absent if only tasks run. */
  readonly configuration: Configuration | undefined;
  readonly provisioning: Provisioning;
  /** The files to store. Modules in other inputs are added once `init` has found them. */
  readonly selection: Selection;
  /** The commit of the mounted configuration, if that is in a git checkout. */
  readonly commit?: Commit;
  /** The fetched states whose outputs are among the variables. */
  readonly upstream?: readonly Upstream[];
  /** Variables files that are not stored even if the configuration reads them. */
  readonly ephemeralFiles?: readonly string[];
}

/** The paths of `include` and of the tasks' files. Fails if one is not there. */
export function extraFiles({ dir, include, provisioning }: PutSettings): string[] {
  const named = [
    ...include.map((path) => ({ path, option: 'include', kind: undefined })),
    ...taskFiles(provisioning.tasks),
  ];
  return named.map(({ path, option, kind }) => amongInputs(dir, requirePath(dir, path, option, kind), option));
}

/** Variables files hold secrets, and the plan has their values. An engine is too large, and the apply names it again. */
export function notStored(put: PutSettings): string[] {
  const files = put.variables.flatMap((layer) => layer.files);
  return [...files.flatMap((path) => spellingsOf(put.dir, path)), ...enginePaths(put)];
}

/** The mounted variables files that give an ephemeral variable. */
export async function ephemeralFiles({ dir, variables }: PutSettings, module: RootModule): Promise<string[]> {
  if (module.ephemeral.size === 0) return [];
  const found: string[] = [];
  for (const file of variables.flatMap(({ files }) => files)) {
    const given = await readVariables(dir, [{ level: 'params', env: {}, vars: {}, files: [file] }], '', ['params']);
    if (given.some(({ name, form }) => form !== 'env' && module.ephemeral.has(name))) {
      found.push(...spellingsOf(dir, file));
    }
  }
  return found;
}

export function enginePaths({ dir, source: { enginePath } }: PutSettings): string[] {
  return enginePath ? spellingsOf(dir, enginePath).filter((path) => isInside(dir, resolve(dir, path))) : [];
}
