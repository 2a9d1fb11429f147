import { join, resolve } from 'node:path';
import { log, orWarn } from '../../concourse/log.ts';
import { readRootModule } from '../../config/root-module.ts';
import type { InitFlags } from '../../engine/args.ts';
import type { Environment } from '../../environment/environment.ts';
import { type Bundle, loadBundle } from '../../history/bundle.ts';
import { findRun } from '../../history/journal.ts';
import { listText } from '../../inputs/files.ts';
import { ANY_CONTENT } from '../../inputs/left-out.ts';
import type { Overlay } from '../../inputs/overlay.ts';
import { amongInputs, isInside, isMounted, spellingsOf } from '../../inputs/paths.ts';
import { missingFrom, overSaved, replayVariables } from '../../inputs/saved-variables.ts';
import { readVariables, settle } from '../../inputs/variables.ts';
import type { PutSettings } from '../../options/put.ts';
import { taskFiles } from '../../provision/tasks/resolve.ts';
import { timeText } from '../../render/headline.ts';
import { Failure } from '../../runtime/failure.ts';
import { filterMap } from '../../runtime/json.ts';
import { backendPaths } from './companions.ts';
import { type Configuration, enginePaths, ephemeralFiles, extraFiles, type Inputs, notStored } from './inputs.ts';
import { type Purpose, restoreFiles } from './restore-files.ts';

/** The files and variables that a stored plan was made from. */
export async function inputsOfPlan(
  bundle: Bundle,
  put: PutSettings,
  envName: string,
  overlay: Overlay,
  plannedBy: string | undefined,
  initFlags?: InitFlags,
): Promise<Inputs> {
  const { variables: saved, unstored, provisioning, selection } = bundle.manifest;
  // Only ephemeral variables come from this put. Without any, its var_files need not be mounted.
  const layers =
    unstored.ephemeral.length > 0 ? put.variables : put.variables.map((layer) => ({ ...layer, files: [] }));
  const today = await readVariables(put.dir, layers, envName, ['source', 'params']);
  const missing = unstored.ephemeral.filter(
    (name) => !today.some((variable) => variable.name === name && variable.open?.value !== null),
  );
  if (missing.length > 0) {
    throw new Failure(
      `The plan was given the ephemeral variables ${missing.join(', ')}, which are never stored. Give them to this put too.`,
    );
  }
  const restored = await restore(bundle, put, overlay, [], 'apply');
  const configuration = restored && {
    ...restored,
    variables: replayVariables(saved, settle(today, restored.module), restored.module),
    initFlags: { ...restored.initFlags, ...initFlags },
    plannedBy,
  };
  return { dir: put.dir, overlay, configuration, provisioning, selection };
}

/** The files and variables of the environment's last apply. */
export async function savedInputs(
  put: PutSettings,
  { name, history }: Environment,
  overlay: Overlay,
  purpose?: Purpose,
): Promise<Inputs> {
  const journal = await history.current();
  if (!journal.inputs) {
    const why = journal.last_apply_at ? 'those of its last apply were too large' : 'this resource has not applied it';
    throw new Failure(`No inputs are saved for "${name}", because ${why}. Give terraform_source, and its variables.`);
  }
  const today = await readVariables(put.dir, put.variables, name, ['source']);
  const bundle = await loadBundle(history, journal.inputs);
  const run = findRun(journal, journal.inputs.id);
  log.line(
    `Using the inputs saved by run ${journal.inputs.id}${run ? ` (${run.build.label}, ${timeText(run.time)})` : ''}.`,
  );

  const named = [...put.include, ...taskFiles(put.provisioning.tasks).map(({ path }) => path)];
  const mounted = named
    .filter((path) => isMounted(put.dir, path))
    .flatMap((path) => spellingsOf(put.dir, amongInputs(put.dir, path, 'include')));
  if (put.overrides.length > 0) {
    log.warn(
      `override_files and module_override_files do not count with saved inputs, so this put does not read ${listText(put.overrides.map(({ src }) => src))}. ` +
        'The overrides of the last apply are among the saved inputs. To use others, give terraform_source.',
    );
  }
  let configuration = await restore(bundle, put, overlay, mounted, purpose);
  if (configuration) {
    const { module } = configuration;
    const { variables, overridden, kept } = overSaved(bundle.manifest.variables, settle(today, module), module);
    if (overridden.length > 0) log.line(`Overridden by today's values: ${overridden.join(', ')}.`);
    if (kept.length > 0) log.line(`Kept as saved, although source now differs: ${kept.join(', ')}.`);
    configuration = { ...configuration, variables };
  }
  const saved = bundle.manifest.selection;
  const selection = {
    ...saved,
    extras: [...saved.extras, ...extraFiles(put)],
    excluded: [...saved.excluded, ...notStored(put)],
  };
  const neverStored = filterMap(bundle.manifest.surroundings?.left_out ?? {}, (_, is) => is === ANY_CONTENT);
  const ephemeral = [
    ...Object.keys(neverStored),
    ...(configuration ? await ephemeralFiles(put, configuration.module) : []),
  ];
  return { dir: put.dir, overlay, configuration, provisioning: put.provisioning, selection, ephemeralFiles: ephemeral };
}

/** Adds the saved values of variables that the mounted configuration declares, and this put does not give. */
export async function withSavedVariables(mounted: Inputs, { history }: Environment): Promise<Inputs> {
  const { inputs } = await history.current();
  const { configuration } = mounted;
  const warning = "Could not read the saved inputs, so only today's variables are used";
  const bundle = inputs && (await orWarn(warning, () => loadBundle(history, inputs)));
  if (!bundle || !configuration) return mounted;
  const missing = missingFrom(configuration.variables, bundle.manifest.variables, configuration.module);
  const names = [...new Set(missing.map(({ name }) => name))];
  if (names.length > 0) {
    log.line(`Not given, and taken from the inputs saved by run ${inputs.id}: ${names.join(', ')}.`);
  }
  return { ...mounted, configuration: { ...configuration, variables: [...missing, ...configuration.variables] } };
}

/** Puts a bundle's files in place. The mounted `keep`, `engine_path`, `tools`, `plugin_dir` and the backend's own files stay. */
async function restore(
  bundle: Bundle,
  put: PutSettings,
  overlay: Overlay,
  keep: readonly string[],
  purpose: Purpose,
): Promise<Configuration | undefined> {
  const { dir } = put;
  const { manifest } = bundle;
  const { root } = manifest;
  const plugins = root !== undefined && put.pluginDir ? spellingsOf(dir, resolve(dir, root, put.pluginDir)) : [];
  // To keep a directory that holds the root module would be to keep the newer configuration.
  const own = put.source.tools ? spellingsOf(dir, put.source.tools) : [];
  const tools = [...enginePaths(put), ...own, ...plugins, ...backendPaths(put, root ?? '.')].filter(
    (path) => isMounted(dir, path) && !isInside(path, root ?? '.'),
  );
  await restoreFiles(bundle, dir, overlay, [...keep, ...tools], purpose);

  const absent = manifest.unstored.env.filter((name) => put.source.env[name] === undefined);
  if (absent.length > 0) {
    log.warn(`These were set in env when the inputs were stored, and are not set now: ${absent.join(', ')}.`);
  }
  if (root === undefined) return undefined;
  const initFlags = { pluginDir: put.pluginDir ?? manifest.plugin_dir, getModules: false };
  return {
    root,
    module: readRootModule(join(dir, root), put.source.engine),
    variables: [],
    imports: new Map(),
    engineVersion: put.source.enginePath ? undefined : (put.source.engineVersion ?? manifest.engine_version),
    initFlags,
  };
}
