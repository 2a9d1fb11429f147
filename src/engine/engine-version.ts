import { scratchDirectory } from '../runtime/scratch.ts';
import type { Engine } from './engine.ts';
import { spawnEngine } from './spawn.ts';
import { engineEnv } from './workdir.ts';

export async function engineVersion(engine: Engine, env: Readonly<Record<string, string>>): Promise<string> {
  const output = await spawnEngine(engine, {
    args: ['version', '-json'],
    cwd: scratchDirectory('version'),
    env: engineEnv(env),
  });
  return /"terraform_version":\s*"([^"]+)"/.exec(output)?.[1] ?? 'of an unknown version';
}
