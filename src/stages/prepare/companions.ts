// What `bundle: modules` stores beside the modules: files that the engine needs, and that no configuration names.

import { dirname, join, resolve } from 'node:path';
import { resolveBackends } from '../../backends/backend.ts';
import { inputOf, isInside, isMounted, normalised, pathAndParents, spellingsOf } from '../../inputs/paths.ts';
import type { PutSettings } from '../../options/put.ts';
import { leavesOf } from '../../runtime/json.ts';
import { notStored } from './inputs.ts';

/** Version managers look for these in the root module, and in each directory above it. */
const VERSION_FILES = [
  '.terraform-version',
  '.opentofu-version',
  '.tool-versions',
  '.tfswitchrc',
  'mise.toml',
  '.mise.toml',
];

/** The version files above the root module, and what `plugin_dir`, `env` and the backend's settings name in its input. */
export function companionsOf(put: PutSettings, root: string): string[] {
  const { dir, source, pluginDir = [] } = put;
  const above = pathAndParents(dirname(root));
  // A value may be a list of flags or of directories, as in TF_CLI_ARGS and PATH.
  const inEnv = Object.values(source.env).flatMap((value) => [value, ...value.split(/[\s=:"']+/)]);
  const named = [pluginDir, inEnv].flat().map((path) => normalised(dir, resolve(dir, root, path)));
  const excluded = notStored(put);
  return [
    ...new Set([
      ...above.flatMap((at) => VERSION_FILES.map((name) => join(at, name))),
      ...named,
      ...backendPaths(put, root),
    ]),
  ].filter(
    (path) =>
      inputOf(path) === inputOf(root) &&
      !isInside(root, path) &&
      !isInside(path, root) &&
      !excluded.includes(path) &&
      isMounted(dir, path),
  );
}

/** The files that the backend's settings name: its credentials, or a local state. */
export function backendPaths({ dir, source }: PutSettings, root: string): string[] {
  return resolveBackends(source)
    .flatMap(({ config }) => Object.entries(config))
    .flatMap(([key, value]) =>
      leavesOf(value).filter((text) => text.startsWith('/') || /file|_path|credentials|_bundle/.test(key)),
    )
    .flatMap((path) => spellingsOf(dir, resolve(dir, root, path)));
}
