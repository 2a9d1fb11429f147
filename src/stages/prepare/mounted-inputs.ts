import { cpSync, readFileSync, realpathSync } from 'node:fs';
import { basename, isAbsolute, join, relative, resolve } from 'node:path';
import { configurationFiles } from '../../config/modules.ts';
import { type RootModule, readRootModule } from '../../config/root-module.ts';
import type { Job } from '../../flow/job.ts';
import { type Manifest, needBundleFits } from '../../history/bundle.ts';
import { digestFiles, inputOf, listFiles, readIgnores, type Selection } from '../../inputs/files.ts';
import { readImports } from '../../inputs/imports.ts';
import { amongInputs, isInside, isMounted, needPath } from '../../inputs/paths.ts';
import type { SavedVariable } from '../../inputs/saved-variables.ts';
import { readVariables } from '../../inputs/variables.ts';
import type { Provisioning, Put } from '../../options/put.ts';
import { taskFiles } from '../../provision/tasks/resolve.ts';
import { Failure } from '../../runtime/failure.ts';
import { scratchDirectory } from '../../runtime/scratch.ts';

/** A root module, in place among the put's inputs, with its variables. */
export interface Configuration {
  /** Relative to the put's directory. */
  readonly root: string;
  readonly module: RootModule;
  readonly variables: readonly SavedVariable[];
  readonly imports: ReadonlyMap<string, string>;
  readonly pluginDir: string | undefined;
  /**
   * The lock file must stay exactly as a stored plan has it. Once that plan is applied, the file may name a provider
   * that nothing needs any more, which `init` then has to drop. It keeps the versions of the others either way.
   */
  readonly frozen?: boolean;
}

export interface Inputs {
  /** Absent where only tasks run. */
  readonly configuration: Configuration | undefined;
  readonly provisioning: Provisioning;
  /** The files to store. The modules are added once `init` has found them. */
  readonly selection: Selection;
  /** The bundle that the files came from, unless they were mounted. */
  readonly restored?: Manifest;
  /** For a plan that will be stored: a digest of the root module's input as it was mounted. */
  readonly mountedDigest?: string;
}

/** Whether the put has a configuration of its own. One that only `source` names may not be mounted in every job. */
export function hasMountedSource({ dir, root, action }: Put): boolean {
  const needed = 'intent' in action && action.intent === 'apply';
  if (!root && needed) {
    throw new Failure(
      'params.terraform_source is missing: name the directory of the root module, or apply a stored plan with "plan".',
    );
  }
  if (!root || (root.level === 'source' && !needed && !isMounted(dir, inputOf(root.path)))) return false;
  needPath(dir, root.path, 'terraform_source', 'directory');
  return true;
}

/** Reads and checks all that the put was given, before anything is locked or written. */
export async function mountedInputs(job: Job): Promise<Inputs | undefined> {
  const { put, overlay } = job;
  const { dir, source } = put;
  if (!put.root || !hasMountedSource(put)) return undefined;
  const root = placeRoot(job, put.root.path);
  const variables = await readVariables(dir, put.variables, job.env.name);
  const imports = await readImports(dir, put.importFiles);
  const selection: Selection = {
    roots: [inputOf(root)],
    extras: [join(root, '.terraform/modules'), join(root, '.terraform.lock.hcl'), ...extraFiles(put)],
    excluded: neverStored(put),
    ignores: readIgnores(dir, [inputOf(root), root]),
  };
  if (put.action.kind !== 'preview') needBundleFits(listFiles(dir, selection));
  const mountedDigest = put.action.kind === 'plan' ? await digestInput(dir, inputOf(root), root) : undefined;

  for (const { src, dst } of put.overrides) {
    const option = dst === undefined ? 'override_files' : 'module_override_files';
    const target = join(needPath(dir, dst ?? root, option, 'directory'), basename(src));
    overlay.write(target, readFileSync(needPath(dir, src, option, 'file')));
  }
  // An empty directory is a valid configuration, whose plan deletes everything.
  if (configurationFiles(join(dir, root), source.engine).length === 0) {
    throw new Failure(`terraform_source: "${put.root.path}" holds no configuration files.`);
  }
  const module = readRootModule(join(dir, root), source.engine);
  const configuration = { root, module, variables, imports, pluginDir: put.pluginDir };
  return { configuration, provisioning: put.provisioning, selection, mountedDigest };
}

/** For a put that only runs tasks, and has their files mounted. */
export function taskInputs(put: Put): Inputs {
  const selection = { roots: [], extras: extraFiles(put), excluded: neverStored(put), ignores: {} };
  return { configuration: undefined, provisioning: put.provisioning, selection };
}

/** The paths of `include` and of the tasks' files, which must be there. */
export function extraFiles({ dir, include, provisioning }: Put): string[] {
  const named = [
    ...include.map((path) => ({ path, option: 'include', kind: undefined })),
    ...taskFiles(provisioning.tasks),
  ];
  return named.map(({ path, option, kind }) => amongInputs(dir, needPath(dir, path, option, kind), option));
}

/** Variables files hold secrets, and the plan has their values. An engine is too large, and is named again at the apply. */
export function neverStored(put: Put): string[] {
  const files = put.variables.flatMap((layer) => layer.files);
  return [...files.map((path) => relative(put.dir, resolve(put.dir, path))), ...enginePaths(put)];
}

export function enginePaths({ dir, source: { enginePath } }: Put): string[] {
  return enginePath ? [relative(dir, resolve(dir, enginePath))] : [];
}

/** Tells whether a path among the inputs holds the very files that it held in another build. */
export function digestInput(dir: string, path: string, root: string): Promise<string> {
  const ignores = readIgnores(dir, [inputOf(root), root]);
  return digestFiles(dir, listFiles(dir, { roots: [path], extras: [], excluded: [], ignores }));
}

/** The root module's real place among the inputs. A directory in the image is copied there, so that it can be stored. */
export function placeRoot({ put: { dir }, overlay }: Job, given: string): string {
  const real = realpathSync(needPath(dir, given, 'terraform_source', 'directory'));
  if (isInside(dir, real)) return amongInputs(dir, real, 'terraform_source');
  if (!isAbsolute(given)) {
    const input = inputOf(amongInputs(dir, given, 'terraform_source'));
    const behindLink = realpathSync(join(dir, input));
    if (isInside(behindLink, real)) return join(input, relative(behindLink, real));
  }
  const copy = scratchDirectory('source');
  cpSync(real, join(copy, 'terraform_source'), { recursive: true, verbatimSymlinks: true });
  overlay.merge(copy, dir, new Set());
  return 'terraform_source';
}
