// Writes YAML by hand, a value at a time, because the layout and the comments are the point.

import { stringify } from 'yaml';
import { type Fields, isMap } from '../../runtime/json.ts';
import { Alias } from './anchors.ts';

const WIDTH = 110;

/** A value on one line. Concourse reads YAML 1.1, where `no` and `0123` are no strings unless they are quoted. */
export function flow(value: unknown): string {
  if (value instanceof Alias) return `*${value.name}`;
  if (Array.isArray(value)) return `[${value.map(flow).join(', ')}]`;
  if (isMap(value)) {
    const entries = Object.entries(value).map(([key, item]) => `${keyText(key)}: ${flow(item)}`);
    return entries.length > 0 ? `{ ${entries.join(', ')} }` : '{}';
  }
  if (typeof value !== 'string') return String(value);
  // Within brackets, older YAML readers stumble over a colon.
  const isPlain =
    /^[\p{L}\w(./][\p{L}\w()./@-]*$/u.test(value) && stringify(value, { version: '1.1' }) === `${value}\n`;
  return isPlain && stringify(value) === `${value}\n` ? value : JSON.stringify(value);
}

/** `key: value` at an indentation, on one line if that is short. `anchor` names the value. */
export function entry(indent: number, key: string, value: unknown, anchor?: string): string[] {
  const head = `${' '.repeat(indent)}${keyText(key)}:${anchor ? ` &${anchor}` : ''}`;
  const line = `${head} ${flow(value)}`;
  if (Array.isArray(value) && line.length > WIDTH)
    return [head, ...value.map((item) => `${' '.repeat(indent + 2)}- ${flow(item)}`)];
  if (value instanceof Alias || !isMap(value)) return [line];
  const isFlat = Object.values(value).every((item) => item instanceof Alias || !isMap(item));
  if (isFlat && line.length <= WIDTH) return [line];
  return [head, ...entries(indent + 2, value)];
}

export function entries(indent: number, map: Readonly<Fields>): string[] {
  return Object.entries(map).flatMap(([key, value]) => entry(indent, key, value));
}

function keyText(key: string): string {
  return key === '<<' ? key : flow(key);
}
