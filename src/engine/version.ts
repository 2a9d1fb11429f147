import type { Env } from '../model/engine.ts';
import { versionArgs } from './args.ts';
import type { Engine } from './find.ts';
import { engineEnv, spawnEngine } from './spawn.ts';
import { versionIn } from './text/outcome.ts';
import { flagsEnv } from './user-flags.ts';

/** `dir` is where the engine will work. A version manager chooses by the files there. */
export async function engineVersion(engine: Engine, env: Env, dir: string): Promise<string> {
  let { version } = engine;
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
  return version ?? 'of an unknown version';
}
