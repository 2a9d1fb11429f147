// Splits the engine's CLI configuration, which is version 1 of HCL or JSON, into items. `tools` looks inside only
// `provider_installation` and `credentials`, so a value stays text until somebody asks for its items.
import { ParseFailure } from '../../runtime/failure.ts';
import { jsonIn } from '../../runtime/json.ts';

/** `name "label" { … }` has two keys. The keys and the value are HCL as it was written, with quotes and brackets. */
export interface Item {
  readonly keys: readonly string[];
  readonly value: string;
}

/** Only the first group is a token. Spaces and comments match outside it. */
const TOKEN =
  /\s+|(?:#|\/\/).*|\/\*[\s\S]*?\*\/|("(?:[^"\\\n]|\\.)*"|<<-?(\w+)\r?\n[\s\S]*?^[ \t]*\2\r?\n|[\w.+-]+|\S)/gm;

/** An error never quotes the text, which holds credentials. */
export function parseCliConfig(text: string, file: string): Item[] {
  const isJson = text.trimStart().startsWith('{');
  const items = itemsIn(isJson ? `json ${text.replace(TOKEN, asHcl)}` : text);
  if (!items) throw new ParseFailure(`${file}, the engine's CLI configuration, is neither valid HCL nor JSON.`);
  return isJson ? itemsOf(items[0]?.value).flatMap(withLabels) : items;
}

export function writeItems(items: readonly Item[]): string {
  return items.map(({ keys, value }) => `${keys.join(' ')} ${value.startsWith('{') ? '' : '= '}${value}\n`).join('');
}

/** A key or a plain value, without its quotes. */
export function textOf(value = ''): string {
  return value.startsWith('"') ? String(jsonIn(value) ?? value.slice(1, -1)) : value;
}

/** The items of a block, or of a list of blocks. */
export function itemsOf(value: string | undefined): Item[] {
  const blocks = listOf(value).filter((each) => each.startsWith('{'));
  return blocks.flatMap((block) => {
    const items = itemsIn(block.slice(1, -1));
    if (!items) throw new ParseFailure("A block in the engine's CLI configuration has a name without a value.");
    return items;
  });
}

/** The elements of a list. Any other value counts as a list of one. */
export function listOf(value: string | undefined): string[] {
  if (value === undefined) return [];
  return value.startsWith('[') ? (partsOf(value.slice(1, -1)) ?? []) : [value];
}

export function valueNamed(items: readonly Item[], name: string): string | undefined {
  return items.findLast(({ keys }) => textOf(keys[0]) === name)?.value;
}

/** Undefined if the text is no sequence of items. */
function itemsIn(text: string): Item[] | undefined {
  const parts = partsOf(text);
  const items: Item[] = [];
  let before: string[] = [];
  for (const part of parts ?? []) {
    if (before.at(-1) === '=' || part.startsWith('{')) {
      items.push({ keys: before.filter((key) => key !== '='), value: part });
      before = [];
    } else before.push(part);
  }
  return parts && before.length === 0 ? items : undefined;
}

/** The tokens but for commas, with all that is in brackets as one. Undefined if the brackets do not pair up. */
function partsOf(text: string): string[] | undefined {
  const parts: string[] = [];
  let depth = 0;
  let start = 0;
  for (const { 1: token, index } of text.matchAll(TOKEN)) {
    if (!token || token === ',') continue;
    if (depth === 0) start = index;
    if (token === '{' || token === '[') depth++;
    if (token === '}' || token === ']') depth--;
    if (depth < 0 || token === '"') return undefined;
    if (depth === 0) parts.push(text.slice(start, index + token.length));
  }
  return depth === 0 ? parts : undefined;
}

/** With `=` for `:`, JSON is HCL, except that it has more escapes. */
function asHcl(token: string): string {
  if (token === ':') return '=';
  return token.startsWith('"') && token.length > 1 ? JSON.stringify(textOf(token)) : token;
}

/** JSON writes a block's label as one more level of keys. */
function withLabels({ keys, value }: Item): Item[] {
  if (!/^(credentials|credentials_helper|host|oci_credentials)$/.test(textOf(keys[0]))) return [{ keys, value }];
  return itemsOf(value).map((inner) => ({ keys: [...keys, ...inner.keys], value: inner.value }));
}
