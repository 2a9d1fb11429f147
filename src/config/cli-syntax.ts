// The syntax of the engine's CLI configuration: version 1 of HCL, or JSON. Unlike a module's, it has quoted keys and
// optional commas, and in its JSON a key may repeat.
import { ParseFailure } from '../runtime/failure.ts';
import { jsonIn } from '../runtime/json.ts';
import { LIMITS } from '../runtime/limits.ts';

/** `name "label" { … }` has two keys. Keys and plain values are kept as they were written, with their quotes. */
export interface Item {
  readonly keys: readonly string[];
  readonly value: Value;
}
export type Value = string | { readonly list: readonly Value[] } | { readonly items: readonly Item[] };

const TOKEN =
  /\s+|(?:#|\/\/).*|\/\*[\s\S]*?\*\/|("(?:[^"\\\n]|\\.)*"|<<-?(\w+)\r?\n[\s\S]*?^[ \t]*\2\r?\n|[\w.+-]+|\S)/gm;

/** An error never quotes the text, which holds credentials. */
export function parseCliConfig(text: string, file: string): Item[] {
  const tokens = [...text.matchAll(TOKEN)].flatMap(([, token]) => token ?? []).reverse();
  const json = tokens.at(-1) === '{';
  const fail = (): never => {
    throw new ParseFailure(`${file}, the engine's CLI configuration, is neither valid HCL nor JSON.`);
  };
  const skip = (token: string): boolean => tokens.at(-1) === token && Boolean(tokens.pop());
  const word = (): string => {
    const token = tokens.pop() ?? fail();
    if (!/^(["<].|[\w.+-])/.test(token)) fail();
    // JSON has escapes that HCL lacks.
    return json && token.startsWith('"') ? JSON.stringify(textOf(token)) : token;
  };
  const sequence = <T>(closer: string | undefined, read: () => T): T[] => {
    const found: T[] = [];
    while (tokens.at(-1) !== closer) {
      found.push(read());
      skip(',');
    }
    tokens.pop();
    return found;
  };
  const value = (depth: number): Value => {
    if (depth > LIMITS.depth) fail();
    if (skip('[')) return { list: sequence(']', () => value(depth + 1)) };
    return skip('{') ? { items: sequence('}', () => item(depth + 1)) } : word();
  };
  const item = (depth: number): Item => {
    const keys = [word()];
    while (tokens.at(-1) !== '{' && !skip(json ? ':' : '=')) keys.push(word());
    return { keys, value: value(depth) };
  };
  return json ? itemsOf(value(0)).flatMap(withLabels) : sequence(undefined, () => item(0));
}

export function writeCliConfig(items: readonly Item[]): string {
  const write = (value: Value): string => {
    if (typeof value === 'string') return value;
    return 'list' in value ? `[${value.list.map(write).join(', ')}]` : `{\n${writeCliConfig(value.items)}}`;
  };
  const line = ({ keys, value }: Item): string => `${keys.join(' ')} ${isBlock(value) ? '' : '= '}${write(value)}\n`;
  return items.map(line).join('');
}

/** A key or a plain value, without its quotes. */
export function textOf(value: Value | undefined): string {
  if (typeof value !== 'string') return '';
  return value.startsWith('"') ? String(jsonIn(value) ?? value.slice(1, -1)) : value;
}

export function itemsOf(value: Value | undefined): readonly Item[] {
  if (value === undefined || typeof value === 'string') return [];
  return 'items' in value ? value.items : value.list.flatMap(itemsOf);
}

export function listOf(value: Value | undefined): readonly Value[] {
  if (value === undefined) return [];
  return typeof value === 'object' && 'list' in value ? value.list : [value];
}

export function valueNamed(items: readonly Item[], name: string): Value | undefined {
  return items.findLast(({ keys }) => textOf(keys[0]) === name)?.value;
}

function isBlock(value: Value): boolean {
  return typeof value === 'object' && 'items' in value;
}

/** JSON writes a block's label as one more level of keys. */
function withLabels({ keys, value }: Item): readonly Item[] {
  if (!/^(credentials|credentials_helper|host|oci_credentials)$/.test(textOf(keys[0]))) return [{ keys, value }];
  return itemsOf(value).map((inner) => ({ keys: [...keys, ...inner.keys], value: inner.value }));
}
