// The engine's commands that only fetch providers. They need no backend, and get none of the user's flags.
import type { Env } from '../../model/engine.ts';
import { installArgs, mirrorArgs } from '../args.ts';
import type { Engine } from '../find.ts';
import { spawnEngine } from '../spawn.ts';

/** Installs the providers of the module in `dir` into its `.terraform`, checked against its lock file. */
export function installProviders(engine: Engine, dir: string, env: Env): Promise<void> {
  return spawnEngine(engine, { args: installArgs(), cwd: dir, env: plain(env) });
}

/** Downloads their archives from their registries. */
export function mirrorProviders(engine: Engine, dir: string, env: Env, into: string, platform: string): Promise<void> {
  return spawnEngine(engine, { args: mirrorArgs(into, platform), cwd: dir, env: plain(env) });
}

function plain(env: Env): Env {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !/^TF_(CLI_ARGS|DATA_DIR|WORKSPACE)/.test(name)));
}
