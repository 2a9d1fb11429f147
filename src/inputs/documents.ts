import { Failure } from '../runtime/failure.ts';
import { readLimited } from '../runtime/files.ts';
import { assertJsonWithinLimits, type Fields, isMap, jsonIn } from '../runtime/json.ts';
import { AmbiguousYamlScalar } from './ambiguous-yaml.ts';
import { requirePath } from './paths.ts';
import type { Scalars } from './yaml-content.ts';

/** The text of a file that an option names, without a BOM and with Unix line ends. */
export function readText(dir: string, path: string, option: string): string {
  const bytes = readLimited(requirePath(dir, path, option, 'file'), `${option}: "${path}"`);
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(withUnixLineEnds(bytes));
  } catch {
    throw new Failure(`${option}: "${path}" is not UTF-8 text. Save it as UTF-8.`);
  }
}

/** Works in place. To replace in the text would take 30 bytes of memory for each line. */
function withUnixLineEnds(bytes: Buffer): Buffer {
  const [CR, LF] = [13, 10];
  let size = bytes.indexOf(CR);
  if (size < 0) return bytes;
  for (let at = size; at < bytes.length; at++) {
    const byte = bytes.readUInt8(at);
    if (byte !== CR || bytes[at + 1] !== LF) bytes[size++] = byte === CR ? LF : byte;
  }
  return bytes.subarray(0, size);
}

/** Reads a map from JSON or YAML. Its null entries are kept. */
export async function readMap(dir: string, path: string, option: string, scalars: Scalars = 'values'): Promise<Fields> {
  return parseMap(readText(dir, path, option), { path, option }, scalars);
}

export async function parseMap(
  text: string,
  { path, option }: { path: string; option: string },
  scalars: Scalars = 'values',
): Promise<Fields> {
  const bracketed = /^\s*[[{]/.test(text);
  if (bracketed) assertJsonWithinLimits(text, path);
  const value = (bracketed ? jsonIn(text) : undefined) ?? (await import('./yaml.ts')).parseYaml(text, path, scalars);
  if (value !== null && (!isMap(value) || value instanceof AmbiguousYamlScalar)) {
    throw new Failure(`${option}: "${path}" must hold a map of names to values.`);
  }
  return value ?? {};
}

/** The one line of a name file that is neither blank nor a comment. */
export function readName(dir: string, path: string): string {
  const [first, second] = readText(dir, path, 'env_name_file').matchAll(/^[^\S\n]*([^\s#].*)/gm);
  if (!first?.[1] || second) throw new Failure(`env_name_file: "${path}" must hold exactly one name.`);
  return first[1].trim();
}
