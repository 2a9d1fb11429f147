import { type EngineKind, type Env, isBefore } from '../model/engine.ts';
import { getOrAdd } from '../runtime/maps.ts';
import { versionArgs } from './args.ts';
import type { Engine } from './find.ts';
import { engineEnv, spawnEngine } from './spawn.ts';
import { versionIn } from './text/outcome.ts';
import { flagsEnv } from './user-flags.ts';

/** For each engine, the version that it has in each directory. A version manager chooses by the files there. */
const known = new Map<string, Map<string, string>>();

export function knownVersions({ path }: Engine): Map<string, string> {
  return getOrAdd(known, path, () => new Map());
}

/** `dir` is where the engine will work. It is asked only once. */
export async function engineVersion(engine: Engine, env: Env, dir: string): Promise<string> {
  let version = knownVersions(engine).get(dir);
  if (version) return version;
  await spawnEngine(engine, {
    args: versionArgs(),
    cwd: dir,
    env: { ...engineEnv(env), ...flagsEnv('version', []) },
    collect: (line) => {
      version = versionIn(line) ?? version;
      return true;
    },
  });
  version ??= 'of an unknown version';
  knownVersions(engine).set(dir, version);
  return version;
}

/** Whether this engine's `init` notes its version beside the backend's settings. */
export function initNotesVersion(kind: EngineKind, version: string): boolean {
  return kind === 'terraform' && !isBefore(version, '1.11');
}
