// Reads what a get of this resource type has left among a put's inputs.
import { readFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { readTextFile, statOf } from '../runtime/files.ts';
import { type Fields, isMap, jsonIn } from '../runtime/json.ts';
import { spellingsOf } from './paths.ts';

/** A version is far smaller. A larger file of that name is somebody else's. */
const LARGEST_VERSION = 2 ** 16;

export interface Get {
  /** Its directory. */
  readonly input: string;
  readonly version: Fields;
}

/** Undefined if the directory is not mounted, or was not written by a get of this resource type. */
export function getIn(dir: string, given: string): Get | undefined {
  const input = spellingsOf(dir, given).at(-1) ?? given;
  const file = resolve(dir, input, 'version.json');
  const stats = statOf(file);
  const version = stats?.isFile() && stats.size <= LARGEST_VERSION && jsonIn(readFileSync(file, 'utf8'));
  if (!isMap(version) || !statOf(resolve(dir, input, 'metadata'))) return undefined;
  return typeof version.env_name === 'string' || version.action === 'retire' ? { input, version } : undefined;
}

/** The get whose `metadata` this file is, or in whose `outputs/` it lies. */
export function getOfFile(dir: string, given: string): Get | undefined {
  const file = spellingsOf(dir, given).at(-1) ?? given;
  const folder = dirname(file);
  if (basename(folder) === 'outputs') return getIn(dir, dirname(folder));
  return basename(file) === 'metadata' ? getIn(dir, folder) : undefined;
}

export function outputsOf(dir: string, { input }: Get): Fields {
  const outputs = jsonIn(readTextFile(resolve(dir, input, 'metadata'), `"${join(input, 'metadata')}"`));
  return isMap(outputs) ? outputs : {};
}
