import { LIMITS } from '../runtime/limits.ts';
import { decode, QUOTING } from '../secrets/escapes.ts';

/** A variable's type, as far as it tells where strings go. `fields` holds an object's attributes or a tuple's elements. */
export type VariableType =
  'string' | 'other' | 'any' | { readonly fields: ReadonlyMap<string, VariableType>; readonly rest: VariableType };

/** The first group is a token. Comments have none. */
const TOKEN = /(?:#|\/\/)[^\n]*|\/\*.*?\*\/|("(?:[^"\\]|\\.)*"|[\p{ID_Continue}-]+|[()[\]{},])/gsu;

/** Reads the `type` of a variable block. The engine reports a type that is not valid, so this never fails. */
export function parseType(text = 'any'): VariableType {
  // In the JSON syntax the whole type is in quotes.
  const bare = text.startsWith('"') ? decode(text.slice(1, -1), QUOTING) : text;
  return nextType([...bare.matchAll(TOKEN)].flatMap(([, token]) => token ?? []).reverse(), 0);
}

/** Takes one type off the end of `tokens`. */
function nextType(tokens: string[], depth: number): VariableType {
  const word = tokens.pop();
  if (depth > LIMITS.depth) return 'any';
  if (word === '{' || word === '[') {
    const fields = new Map<string, VariableType>();
    while (!/^[\]}]$/.test(tokens.at(-1) ?? '}')) {
      const key = word === '{' ? String(tokens.pop()).replaceAll('"', '') : String(fields.size);
      fields.set(key, nextType(tokens, depth + 1));
      if (tokens.at(-1) === ',') tokens.pop();
    }
    tokens.pop();
    return { fields, rest: 'other' };
  }
  if (tokens.at(-1) !== '(') return word === 'string' ? word : word === 'number' || word === 'bool' ? 'other' : 'any';
  tokens.pop();
  const inner = nextType(tokens, depth + 1);
  // Skip the rest of the arguments, such as the default of `optional`.
  for (let open = 1; open > 0 && tokens.length > 0; ) {
    const token = tokens.pop();
    open += Number(token === '(') - Number(token === ')');
  }
  return /^(list|set|map)$/.test(word ?? '') ? { fields: new Map(), rest: inner } : inner;
}
