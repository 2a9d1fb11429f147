import { isLosslessNumber, isSafeNumber, LosslessNumber, parse, stringify } from 'lossless-json';

const LONG_NUMBER = /[:,[]\s*-?(?:[\d.]{16}|[\d.]+[eE][+-]?\d{3})/;

/** Converts digits to a number. If a double would round it, the digits are kept instead. */
export function exactNumber(digits: string): number | LosslessNumber {
  return isSafeNumber(digits) ? Number(digits) : new LosslessNumber(digits);
}

/** Parses without rounding numbers. Text with no long number goes to the built-in parser, which is many times faster. */
export function parseJson<T = unknown>(text: string): T {
  return (LONG_NUMBER.test(text) ? parse(text, null, exactNumber) : JSON.parse(text)) as T;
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
  return stringify(value, undefined, indent) ?? 'null';
}

export function isMap(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !isLosslessNumber(value);
}

export function mapValues<A, B>(map: Record<string, A>, change: (value: A, key: string) => B): Record<string, B> {
  return Object.fromEntries(Object.entries(map).map(([key, value]) => [key, change(value, key)]));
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
  return path.reduce((inner, key) => (inner as Record<string, unknown> | undefined)?.[key], value);
}
