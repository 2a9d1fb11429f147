// What the put's variables files are, beside their values.
import { readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { automaticFiles, type RootModule } from '../../config/root-module.ts';
import { spellingsOf } from '../../inputs/paths.ts';
import { readVariables } from '../../inputs/variables.ts';
import type { Upstream } from '../../model/review.ts';
import type { PutSettings, VariableLayer } from '../../options/put.ts';
import { VERSION_FILE } from '../../render/get-files.ts';
import { statOf } from '../../runtime/files.ts';
import { isMap, jsonIn } from '../../runtime/json.ts';

/** A version is far smaller. A larger file of that name is somebody else's. */
const LARGEST_VERSION = 2 ** 16;

/** The gets of a state whose `metadata` is among the `var_files`, in the order of those. */
export function upstreamOf(dir: string, layers: readonly VariableLayer[]): Upstream[] {
  const files = layers.flatMap(({ files }) => files).flatMap((file) => spellingsOf(dir, file).slice(-1));
  const inputs = new Set(files.filter((file) => basename(file) === 'metadata').map(dirname));
  return [...inputs].flatMap((input) => {
    const file = join(dir, input, VERSION_FILE);
    const stats = statOf(file);
    const version = stats?.isFile() && stats.size <= LARGEST_VERSION && jsonIn(readFileSync(file, 'utf8'));
    if (!isMap(version) || typeof version.env_name !== 'string' || !/^\d+$/.test(String(version.serial))) return [];
    return [{ input, env_name: version.env_name, serial: Number(version.serial) }];
  });
}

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
