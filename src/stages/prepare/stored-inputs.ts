import { join } from 'node:path';
import { log, orWarn } from '../../concourse/log.ts';
import { type RootModule, readRootModule } from '../../config/root-module.ts';
import { ifReadable } from '../../environment/find.ts';
import type { Job } from '../../flow/job.ts';
import { type Bundle, unpackBundle } from '../../history/bundle.ts';
import type { BundleRef, Journal } from '../../history/journal.ts';
import { findRun } from '../../history/transitions.ts';
import { listFiles } from '../../inputs/files.ts';
import { amongInputs, isInside, isMounted } from '../../inputs/paths.ts';
import { missingFrom, overSaved, replayVariables, type SavedVariable } from '../../inputs/saved-variables.ts';
import { readVariables, type Variable } from '../../inputs/variables.ts';
import type { Intent } from '../../options/put.ts';
import { taskFiles } from '../../provision/tasks/resolve.ts';
import { timeText } from '../../render/headline.ts';
import { Failure } from '../../runtime/failure.ts';
import { type Configuration, enginePaths, extraFiles, type Inputs, neverStored, taskInputs } from './mounted-inputs.ts';

export async function fetchBundle({ env }: Job, { id, digest }: BundleRef): Promise<Bundle> {
  return unpackBundle(await env.history.need({ id, kind: 'bundle' }, digest), id);
}

/** What a new plan is made from: the mounted inputs if there are any, else the saved ones. */
export async function chooseInputs(job: Job, intent: Intent, mounted: Inputs | undefined): Promise<Inputs> {
  const { put, env } = job;
  if (mounted) return intent === 'destroy' ? withSavedVariables(job, mounted) : mounted;
  const { reprovision, tasks } = put.provisioning;
  const selfContained =
    intent === 'provision' &&
    reprovision.length === 0 &&
    taskFiles(tasks).every(({ path }) => isMounted(put.dir, path));
  if (selfContained && (await ifReadable(env.state().then(() => true)))) return taskInputs(put);
  return savedInputs(job, await env.history.current());
}

/** The files and variables that a stored plan was made from. */
export async function planInputs(job: Job, bundle: Bundle, frozen: boolean): Promise<Inputs> {
  const { put, env } = job;
  const { manifest } = bundle;
  // Only ephemeral variables are taken from this put, so its files need not be mounted.
  const layers =
    manifest.unstored.ephemeral.length > 0 ? put.variables : put.variables.map((layer) => ({ ...layer, files: [] }));
  const today = await readVariables(put.dir, layers, env.name, ['source', 'params']);
  const missing = manifest.unstored.ephemeral.filter((name) => !today.some((variable) => variable.name === name));
  if (missing.length > 0) {
    throw new Failure(
      `The plan was given the ephemeral variables ${missing.join(', ')}, which are never stored. Give them to this put too.`,
    );
  }
  const restored = restore(job, bundle, [], (module) => replayVariables(manifest.variables, today, module));
  const configuration = restored && { ...restored, frozen };
  return { configuration, provisioning: manifest.provisioning, selection: manifest.selection, restored: manifest };
}

async function savedInputs(job: Job, journal: Journal): Promise<Inputs> {
  const { put, env } = job;
  if (!journal.inputs) {
    throw new Failure(
      `No inputs are saved for "${env.name}", because this resource has not applied it. Give terraform_source, and its variables.`,
    );
  }
  const today = await readVariables(put.dir, put.variables, env.name, ['source']);
  const bundle = await fetchBundle(job, journal.inputs);
  const run = findRun(journal, journal.inputs.id);
  log.line(
    `Using the inputs saved by run ${journal.inputs.id}${run ? ` (${run.build.label}, ${timeText(run.time)})` : ''}.`,
  );

  const named = [...put.include, ...taskFiles(put.provisioning.tasks).map(({ path }) => path)];
  const mounted = named.filter((path) => isMounted(put.dir, path)).map((path) => amongInputs(put.dir, path, 'include'));
  const configuration = restore(job, bundle, mounted, (module) => {
    const { variables, overridden, kept } = overSaved(bundle.manifest.variables, today, module);
    if (overridden.length > 0) log.line(`Overridden by today's values: ${overridden.join(', ')}.`);
    if (kept.length > 0) log.line(`Kept as saved, although source now differs: ${kept.join(', ')}.`);
    return variables;
  });
  const saved = bundle.manifest.selection;
  const selection = {
    ...saved,
    extras: [...saved.extras, ...extraFiles(put)],
    excluded: [...saved.excluded, ...neverStored(put)],
  };
  return { configuration, provisioning: put.provisioning, selection, restored: bundle.manifest };
}

async function withSavedVariables(job: Job, mounted: Inputs): Promise<Inputs> {
  const { inputs } = await job.env.history.current();
  const { configuration } = mounted;
  const bundle =
    inputs &&
    (await orWarn("Could not read the saved inputs, so only today's variables are used", () =>
      fetchBundle(job, inputs),
    ));
  if (!bundle || !configuration) return mounted;
  const missing = missingFrom(configuration.variables, bundle.manifest.variables, configuration.module);
  const names = [...new Set(missing.map(({ name }) => name))];
  if (names.length > 0) {
    log.line(`Not given, and taken from the inputs saved by run ${inputs.id}: ${names.join(', ')}.`);
  }
  return { ...mounted, configuration: { ...configuration, variables: [...missing, ...configuration.variables] } };
}

/** Puts a bundle's files where they were. What is mounted there, a newer commit included, is set aside except for `keep`. */
function restore(
  { put, overlay }: Job,
  { dir: unpacked, manifest }: Bundle,
  keep: readonly string[],
  variablesFor: (module: RootModule) => (SavedVariable | Variable)[],
): Configuration | undefined {
  const { dir } = put;
  const { selection, root } = manifest;
  const plugins = root !== undefined && put.pluginDir ? [join(root, put.pluginDir)] : [];
  const kept = [...keep, ...enginePaths(put), ...plugins.filter((path) => isMounted(dir, path))];
  for (const { path, directory } of listFiles(dir, selection)) {
    if (!directory && !kept.some((place) => isInside(place, path))) overlay.claim(join(dir, path));
  }
  overlay.merge(unpacked, dir, new Set(kept.map((path) => join(dir, path))));

  const absent = manifest.unstored.env.filter((name) => put.source.env[name] === undefined);
  if (absent.length > 0) {
    log.warn(`These were set in env when the inputs were stored, and are not set now: ${absent.join(', ')}.`);
  }
  if (root === undefined) return undefined;
  const module = readRootModule(join(dir, root), put.source.engine);
  return {
    root,
    module,
    variables: variablesFor(module),
    imports: new Map(),
    pluginDir: put.pluginDir ?? manifest.plugin_dir,
  };
}
