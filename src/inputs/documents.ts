import { readFileSync, statSync } from 'node:fs';
import { Failure } from '../runtime/failure.ts';
import { isMap, parseJson } from '../runtime/json.ts';
import { requirePath } from './paths.ts';

const LIMIT_MIB = 16;

/** The text of a file that an option names, without a BOM and with Unix line ends. */
export function readText(dir: string, path: string, option: string): string {
  const file = requirePath(dir, path, option, 'file');
  if (statSync(file).size > LIMIT_MIB * 2 ** 20) {
    throw new Failure(`${option}: "${path}" is larger than the limit of ${LIMIT_MIB} MiB.`);
  }
  const bytes = readFileSync(file);
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes).replace(/\r\n?/g, '\n');
  } catch {
    throw new Failure(`${option}: "${path}" is not UTF-8 text. Save it as UTF-8.`);
  }
}

/** Reads a map from JSON or YAML. With `asWritten`, plain YAML values stay text, as ids must. */
export async function readMap(
  dir: string,
  path: string,
  option: string,
  asWritten = false,
): Promise<Record<string, unknown>> {
  const text = readText(dir, path, option);
  let value: unknown;
  try {
    value = parseJson(text);
  } catch {
    value = (await import('./yaml.ts')).parseYaml(text, path, asWritten);
  }
  if (value !== null && !isMap(value)) throw new Failure(`${option}: "${path}" must hold a map of names to values.`);
  return Object.fromEntries(Object.entries(value ?? {}).filter(([, item]) => item !== null));
}

/** The one line of a name file that is neither blank nor a comment. */
export function readName(dir: string, path: string): string {
  const lines = readText(dir, path, 'env_name_file')
    .split('\n')
    .map((line) => line.trim());
  const [name, ...more] = lines.filter((line) => line !== '' && !line.startsWith('#'));
  if (name === undefined || more.length > 0) throw new Failure(`env_name_file: "${path}" must hold exactly one name.`);
  return name;
}
