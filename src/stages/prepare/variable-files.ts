// What the put's variables files are, beside their values.
import { join } from 'node:path';
import { automaticFiles, type RootModule } from '../../config/root-module.ts';
import { spellingsOf } from '../../inputs/paths.ts';
import { readVariables } from '../../inputs/variables.ts';
import type { PutSettings } from '../../options/put.ts';

/** The mounted variables files that give an ephemeral variable. */
export async function ephemeralFiles({ dir, variables }: PutSettings, module: RootModule): Promise<string[]> {
  if (module.ephemeral.size === 0) return [];
  const found: string[] = [];
  for (const file of variables.flatMap(({ files }) => files)) {
    const given = await readVariables(dir, [{ level: 'params', env: {}, vars: {}, files: [file] }], '', ['params']);
    if (given.some(({ name, form }) => form !== 'env' && module.ephemeral.has(name))) {
      found.push(...spellingsOf(dir, file));
    }
  }
  return found;
}

/** The variables files that the engine finds by itself, if they give an ephemeral variable. */
export function automaticEphemeralFiles(dir: string, root: string, module: RootModule): string[] {
  if (![...module.ephemeral].some((name) => module.autoVariables.has(name))) return [];
  return automaticFiles(join(dir, root)).map((name) => join(root, name));
}
