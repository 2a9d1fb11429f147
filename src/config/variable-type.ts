import { LIMITS } from '../runtime/limits.ts';
import { decode, QUOTING } from '../secrets/escapes.ts';
import { evaluate, orUnknown, type Scope, UNKNOWN, type Value } from './expression.ts';

/** A variable's type, as far as it tells where strings go. `fields` holds an object's attributes or a tuple's elements. */
export type VariableType =
  'string' | 'other' | 'any' | { readonly fields: ReadonlyMap<string, VariableType>; readonly rest: VariableType };

/** A type is an expression. A collection's members stand under the key UNKNOWN, and `optional` gives its type. */
const TYPES: Scope = {
  lookUp: (name) => [name],
  call: (name, [inner = []]) => (/^(list|set|map)$/.test(name) ? [new Map([[UNKNOWN, inner]])] : inner),
};

/** Reads the `type` of a variable block. The engine reports a type that is not valid, so this never fails. */
export function parseType(text = 'any'): VariableType {
  // In the JSON syntax the whole type is in quotes.
  const bare = text.startsWith('"') ? decode(text.slice(1, -1), QUOTING) : text;
  return typeIn(orUnknown(() => evaluate(bare, TYPES)));
}

function typeIn([type]: Value = [], depth = 0): VariableType {
  if (typeof type !== 'object' || depth > LIMITS.depth) {
    return type === 'string' ? type : type === 'number' || type === 'bool' ? 'other' : 'any';
  }
  const fields = new Map([...type.keys()].map((key) => [key, typeIn(type.get(key), depth + 1)]));
  return { fields, rest: fields.get(UNKNOWN) ?? 'other' };
}
