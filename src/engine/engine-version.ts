import { scratchDirectory } from '../runtime/scratch.ts';
import { engineEnv } from './cli.ts';
import type { Engine } from './find.ts';
import { BRIEF, spawnEngine } from './spawn.ts';

const asked = new Map<string, Promise<string>>();

/** Each executable is asked once. */
export function engineVersion(engine: Engine, env: Readonly<Record<string, string>>): Promise<string> {
  const version = asked.get(engine.path) ?? ask(engine, env);
  asked.set(engine.path, version);
  return version;
}

async function ask(engine: Engine, env: Readonly<Record<string, string>>): Promise<string> {
  const output = await spawnEngine(engine, {
    args: ['version', '-json'],
    cwd: scratchDirectory('version'),
    env: { ...engineEnv(env), ...BRIEF },
  });
  return /"terraform_version":\s*"([^"]+)"/.exec(output)?.[1] ?? 'of an unknown version';
}
