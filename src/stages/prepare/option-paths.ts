// The paths among the inputs that a put's own options name. All are relative to the put's directory.

import { dirname, join, resolve } from 'node:path';
import { resolveBackends } from '../../backends/backend.ts';
import {
  amongInputs,
  inputOf,
  isInside,
  isMounted,
  normalised,
  pathAndParents,
  requirePath,
  spellingsOf,
} from '../../inputs/paths.ts';
import type { PutSettings } from '../../options/put.ts';
import { taskFiles } from '../../provision/tasks/resolve.ts';
import { Failure } from '../../runtime/failure.ts';
import { leavesOf } from '../../runtime/json.ts';

/** Version managers look for these in the root module, and in each directory above it. */
const VERSION_FILES = [
  '.terraform-version',
  '.opentofu-version',
  '.tool-versions',
  '.tfswitchrc',
  'mise.toml',
  '.mise.toml',
];

/** The paths of `include` and of the tasks' files. Fails if one is not there. */
export function extraFiles(put: PutSettings): string[] {
  const { dir, include, provisioning } = put;
  const included = include.map((path) => amongInputs(dir, requirePath(dir, path, 'include'), 'include'));
  assertNotFresh(put, included, 'what "include" lists,');
  const ofTasks = taskFiles(provisioning.tasks).map(({ path, option, kind }) =>
    amongInputs(dir, requirePath(dir, path, option, kind), option),
  );
  return [...included, ...ofTasks];
}

/** The paths of `fresh`, and their real places. Fails if one is not there. */
export function freshPaths({ dir, fresh }: PutSettings): string[] {
  return fresh.flatMap((path) => spellingsOf(dir, amongInputs(dir, requirePath(dir, path, 'fresh'), 'fresh')));
}

/** `what` says what these paths are, for the message. */
export function assertNotFresh({ fresh }: PutSettings, paths: readonly string[], what: string): void {
  for (const place of fresh) {
    const path = paths.find((each) => isInside(place, each));
    if (path) throw new Failure(`fresh: "${place}" holds ${what} "${path}", which has to be stored. List less of it.`);
  }
}

/** Variables files hold secrets, and the plan has their values. An engine is too large, and the apply names it again. */
export function notStored(put: PutSettings): string[] {
  const files = put.variables.flatMap((layer) => layer.files);
  return [...files.flatMap((path) => spellingsOf(put.dir, path)), ...enginePaths(put), ...put.fresh];
}

/** What each put brings for itself: the engine, the providers, and the backend's credentials or local state. */
export function programPaths(put: PutSettings, root = '.'): string[] {
  const { dir, source, pluginDir } = put;
  const paths = [
    ...enginePaths(put),
    ...(source.tools ? spellingsOf(dir, source.tools) : []),
    ...(pluginDir ? spellingsOf(dir, resolve(dir, root, pluginDir)) : []),
    ...backendPaths(put, root),
  ];
  // To keep a directory that holds the root module would be to keep the newer configuration.
  return paths.filter((path) => isInside('.', path) && isMounted(dir, path) && !isInside(path, root));
}

/** All other paths that the put's options name, or may name. */
export function mentionedPaths(put: PutSettings, root = '.'): string[] {
  const { dir, action, guard, naming, variables } = put;
  const own = [
    ...(guard.policy ?? []),
    ...variables.flatMap(({ files }) => files),
    ...leavesOf([naming.file, 'from' in action && action.from]),
    // A task's commands run in the put's directory, and the engine in the root module.
    ...pathsInEnv(put, '.'),
    ...pathsInEnv(put, root),
  ];
  return own.filter((path) => isMounted(dir, path)).flatMap((path) => spellingsOf(dir, path));
}

/** What `bundle: modules` stores beside the modules: files that the engine needs, and that no configuration names. */
export function companionsOf(put: PutSettings, root: string): string[] {
  const { dir, pluginDir } = put;
  const versionFiles = pathAndParents(dirname(root)).flatMap((at) => VERSION_FILES.map((name) => join(at, name)));
  const plugins = pluginDir ? [normalised(dir, resolve(dir, root, pluginDir))] : [];
  const excluded = notStored(put);
  return [...new Set([...versionFiles, ...plugins, ...pathsInEnv(put, root), ...backendPaths(put, root)])].filter(
    (path) =>
      inputOf(path) === inputOf(root) &&
      !isInside(root, path) &&
      !isInside(path, root) &&
      !excluded.includes(path) &&
      isMounted(dir, path),
  );
}

/** A value may be a list of flags or of directories, as in TF_CLI_ARGS and PATH. */
function pathsInEnv({ dir, source }: PutSettings, from: string): string[] {
  const words = Object.values(source.env).flatMap((value) => [value, ...value.split(/[\s=:"']+/)]);
  return words.filter(Boolean).map((path) => normalised(dir, resolve(dir, from, path)));
}

function enginePaths({ dir, source: { enginePath } }: PutSettings): string[] {
  return enginePath ? spellingsOf(dir, enginePath).filter((path) => isInside(dir, resolve(dir, path))) : [];
}

function backendPaths({ dir, source }: PutSettings, root: string): string[] {
  return resolveBackends(source)
    .flatMap(({ config }) => Object.entries(config))
    .flatMap(([key, value]) =>
      leavesOf(value).filter((text) => text.startsWith('/') || /file|_path|credentials|_bundle/.test(key)),
    )
    .flatMap((path) => spellingsOf(dir, resolve(dir, root, path)));
}
