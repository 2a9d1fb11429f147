import { Failure, messageOf, ParseFailure } from '../runtime/failure.ts';
import { readTextFile } from '../runtime/files.ts';
import { assertJsonWithinLimits, type Fields, isMap, jsonIn, repeatedKeyAt } from '../runtime/json.ts';
import { AmbiguousYamlScalar } from './ambiguous-yaml.ts';
import { requirePath } from './paths.ts';
import type { Scalars } from './yaml-content.ts';

/** A file, and the option that names it. */
export interface NamedFile {
  readonly path: string;
  readonly option: string;
}

/** The text of a file that an option names, without a BOM and with Unix line ends. */
export function readText(dir: string, path: string, option: string): string {
  return readTextFile(requirePath(dir, path, option, 'file'), `${option}: "${path}"`);
}

/** Reads a map from JSON or YAML. Its null entries are kept, and an empty file gives an empty map. */
export async function readMap(dir: string, path: string, option: string, scalars: Scalars = 'values'): Promise<Fields> {
  return parseMap(readText(dir, path, option), { path, option }, scalars);
}

export async function parseMap(
  text: string,
  { path, option }: NamedFile,
  scalars: Scalars = 'values',
): Promise<Fields> {
  if (!/\S/.test(text)) return {};
  const value = isJson(path, text)
    ? strictJson(text, path)
    : (await import('./yaml.ts')).parseYaml(text, path, scalars);
  if (value !== null && (!isMap(value) || value instanceof AmbiguousYamlScalar)) {
    throw new ParseFailure(`${option}: "${path}" must hold a map of names to values.`);
  }
  return value ?? {};
}

/**
 * The format is chosen once: YAML would read broken JSON as something else, such as a comment as part of a key.
 * Where the name does not tell, as with a get's `metadata`, JSON is known by its start.
 */
function isJson(path: string, text: string): boolean {
  if (/\.ya?ml$/i.test(path)) return false;
  return /\.json$/i.test(path) || /^\s*\{\s*["/]/.test(text);
}

/** An error gives the file and line, never the content, which may be a secret. */
function strictJson(text: string, path: string): unknown {
  const lineAt = (offset: number): string => ` at line ${text.slice(0, offset).split('\n').length}`;
  assertJsonWithinLimits(text, path);
  const value = jsonIn(text);
  if (value === undefined) {
    const offset = faultAt(text);
    throw new ParseFailure(
      `${path} does not parse${offset === undefined ? '' : lineAt(offset)}: it is not valid JSON, which has no ` +
        'comments, no comma after a last item, and only double quotes. If it is YAML, end its name with .yml.',
    );
  }
  const repeated = repeatedKeyAt(text);
  if (repeated !== undefined) throw new ParseFailure(`${path} does not parse${lineAt(repeated)}: a key is set twice.`);
  return value;
}

/** Node gives the place of most faults in JSON, but not of all. */
function faultAt(text: string): number | undefined {
  try {
    JSON.parse(text);
  } catch (error) {
    const [, offset] = / JSON at position (\d+)/.exec(messageOf(error)) ?? [];
    if (offset) return Number(offset);
  }
  return undefined;
}

/** The one line of a name file that is neither blank nor a comment. */
export function readName(dir: string, path: string): string {
  const [first, second] = readText(dir, path, 'env_name_file').matchAll(/^[^\S\n]*([^\s#].*)/gm);
  if (!first?.[1] || second) throw new Failure(`env_name_file: "${path}" must hold exactly one name.`);
  return first[1].trim();
}
