import { relative, resolve } from 'node:path';
import type { RootModule } from '../../config/root-module.ts';
import type { InitFlags } from '../../engine/args.ts';
import type { Selection } from '../../inputs/files.ts';
import type { Overlay } from '../../inputs/overlay.ts';
import { amongInputs, requirePath } from '../../inputs/paths.ts';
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
export function neverStored(put: PutSettings): string[] {
  const files = put.variables.flatMap((layer) => layer.files);
  return [...files.map((path) => relative(put.dir, resolve(put.dir, path))), ...enginePaths(put)];
}

export function enginePaths({ dir, source: { enginePath } }: PutSettings): string[] {
  return enginePath ? [relative(dir, resolve(dir, enginePath))] : [];
}
