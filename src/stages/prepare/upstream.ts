import { readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { spellingsOf } from '../../inputs/paths.ts';
import type { Upstream } from '../../model/review.ts';
import type { VariableLayer } from '../../options/put.ts';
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
