import { isLosslessNumber, isSafeNumber, LosslessNumber, stringify } from 'lossless-json';
import { LIMITS, overLimit, tooDeep } from './limits.ts';

const LONG_NUMBER = /[:,[]\s*-?(?:[\d.]{16}|[\d.]+[eE][+-]?\d{3})/;

/** Converts digits to a number. If a double would round it, the digits are kept instead. */
export function exactNumber(digits: string): number | LosslessNumber {
  return isSafeNumber(digits) ? Number(digits) : new LosslessNumber(digits);
}

/**
 * Parses without rounding numbers: each long one is wrapped in a map as text, and unwrapped after `JSON.parse`.
 * The parser of lossless-json would need 32 bytes of memory for each character of a string.
 */
export function parseJson<T = unknown>(text: string): T {
  if (!LONG_NUMBER.test(text)) return JSON.parse(text);
  const key = `number ${Math.random()}`;
  const parts: string[] = [];
  let from = 0;
  for (const { 0: digits, index } of outsideStrings(text, /"|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/g)) {
    if (isSafeNumber(digits)) continue;
    parts.push(text.slice(from, index), `{"${key}":"${digits}"}`);
    from = index + digits.length;
  }
  if (from === 0) return JSON.parse(text);
  parts.push(text.slice(from));
  return JSON.parse(parts.join(''), (_, value) => (value?.[key] ? new LosslessNumber(value[key]) : value));
}

/** Fails if JSON text has more values or levels than we read. This builds none of them. `what` names the text. */
export function assertJsonWithinLimits(text: string, what: string): void {
  let depth = 0;
  let values = 0;
  for (const [mark] of outsideStrings(text, /["[\]{},:]/g)) {
    if (mark === ']' || mark === '}') depth--;
    else if (++values > LIMITS.values) throw overLimit(what, LIMITS.values, 'keys and values');
    if ((mark === '[' || mark === '{') && ++depth > LIMITS.depth) throw tooDeep(what);
  }
}

/** Where a map in valid JSON has a key for the second time. `JSON.parse` would let the last one win. */
export function repeatedKeyAt(text: string): number | undefined {
  const maps: Set<string>[] = [];
  let start = 0;
  for (const { 0: mark, index } of outsideStrings(text, /["{},:]/g)) {
    if (mark === '{') maps.push(new Set());
    if (mark === '}') maps.pop();
    if (mark === ':') {
      const key: string = JSON.parse(text.slice(start, index));
      // Terraform's JSON has no other way to write a comment than this key.
      if (key !== '//' && maps.at(-1)?.has(key)) return index;
      maps.at(-1)?.add(key);
    }
    start = index + 1;
  }
  return undefined;
}

/** The matches of `pattern` that are not within a string. It must also match a quote. */
function* outsideStrings(text: string, pattern: RegExp): Generator<RegExpExecArray> {
  const stop = /\\.|"/gs;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    if (match[0] !== '"') {
      yield match;
      continue;
    }
    stop.lastIndex = pattern.lastIndex;
    do match = stop.exec(text);
    while (match && match[0] !== '"');
    if (!match) return;
    pattern.lastIndex = stop.lastIndex;
  }
}

/** Like `parseJson`, but gives undefined for text that is not JSON. */
export function jsonIn(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

export function toJson(value: unknown, indent?: number): string {
  // The built-in one is several times faster, but knows no exact numbers.
  return (holdsExact(value) ? stringify(value, undefined, indent) : JSON.stringify(value, null, indent)) ?? 'null';
}

function holdsExact(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return typeof value === 'bigint';
  return isLosslessNumber(value) || Object.values(value).some(holdsExact);
}

/** A map of JSON or YAML, whose values have yet to be checked. */
export type Fields = Record<string, unknown>;

export function isMap(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !isLosslessNumber(value);
}

export function mapValues<A, B>(map: Record<string, A>, change: (value: A, key: string) => B): Record<string, B> {
  return Object.fromEntries(Object.entries(map).map(([key, value]) => [key, change(value, key)]));
}

/** Anything but a map counts as an empty one. */
export function asMap(value: unknown): Fields {
  return isMap(value) ? value : {};
}

export function filterMap<A>(map: Record<string, A>, keep: (key: string, value: A) => boolean): Record<string, A> {
  return Object.fromEntries(Object.entries(map).filter(([key, value]) => keep(key, value)));
}

/** A copy with `change` applied to every value that is neither a list nor a map, at any depth. */
export function mapLeaves(
  value: unknown,
  change: (leaf: unknown) => unknown,
  changeKey: (key: string) => string = String,
): unknown {
  const inner = (item: unknown): unknown => mapLeaves(item, change, changeKey);
  if (Array.isArray(value)) return value.map(inner);
  if (!isMap(value)) return change(value);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [changeKey(key), inner(item)]));
}

/** Replaces references, whose first group is a name. A string that is just one reference becomes the value itself. */
export function fillIn(
  leaf: unknown,
  reference: RegExp,
  lookUp: (name: string) => unknown,
  textOf = (name: string): string => asText(lookUp(name)),
): unknown {
  if (typeof leaf !== 'string') return leaf;
  const [[whole, name = ''] = []] = leaf.matchAll(reference);
  return whole === leaf ? lookUp(name) : leaf.replace(reference, (_, each) => textOf(each));
}

/** JSON with sorted keys, so that equal values give equal text. */
export function canonicalJson(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join(',')}]`;
  if (!isMap(value)) return toJson(value);
  const keys = Object.keys(value).sort();
  return `{${keys.map((key) => `${toJson(key)}:${canonicalJson(value[key])}`).join(',')}}`;
}

/** A string as it is, anything else as JSON. */
export function asText(value: unknown): string {
  return typeof value === 'string' ? value : canonicalJson(value);
}

/** Every string and number inside a value, as text. */
export function leavesOf(value: unknown): string[] {
  if (Array.isArray(value) || isMap(value)) return Object.values(value).flatMap(leavesOf);
  return value === null || value === undefined || typeof value === 'boolean' ? [] : [String(value)];
}

export function dig(value: unknown, path: readonly string[]): unknown {
  return path.reduce((inner, key) => (inner as Fields | undefined)?.[key], value);
}
