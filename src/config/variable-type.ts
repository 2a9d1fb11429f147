import { LIMITS } from '../runtime/limits.ts';

/** A variable's type, as far as it tells where strings go. `fields` holds an object's attributes or a tuple's elements. */
export type VariableType =
  'string' | 'other' | 'any' | { readonly fields?: ReadonlyMap<string, VariableType>; readonly rest: VariableType };

const TOKEN = /#.*|\/\/.*|\/\*[\s\S]*?\*\/|"(?:[^"\\]|\\.)*"|[\p{ID_Continue}-]+|\S/gu;

/** Reads the `type` of a variable block. The engine reports a type that is not valid, so this never fails. */
export function parseType(text = 'any'): VariableType {
  // In the JSON syntax the whole type is in quotes.
  const bare = text.startsWith('"') ? text.slice(1, -1).replaceAll('\\n', '\n') : text;
  const tokens = (bare.match(TOKEN) ?? []).filter((token) => !/^(#|\/[/*])/.test(token)).reverse();
  const skip = (token: string): boolean => tokens.at(-1) === token && Boolean(tokens.pop());

  const fields = (named: boolean, depth: number): VariableType => {
    const found = new Map<string, VariableType>();
    tokens.pop();
    while (tokens.length > 0 && !skip(named ? '}' : ']')) {
      // A name is followed by `=` or `:`.
      const name = named ? tokens.splice(-2)[1] : undefined;
      found.set(name ?? String(found.size), type(depth));
      skip(',');
    }
    return { fields: found, rest: 'other' };
  };
  const type = (depth: number): VariableType => {
    const word = tokens.pop();
    if (depth > LIMITS.depth || !skip('('))
      return word === 'string' ? word : word === 'number' || word === 'bool' ? 'other' : 'any';
    const inner = word === 'object' || word === 'tuple' ? fields(word === 'object', depth + 1) : type(depth + 1);
    // Pass over the default of an `optional`, and the closing bracket.
    for (let open = 1; open > 0 && tokens.length > 0; ) {
      const token = tokens.pop();
      open += Number(token === '(') - Number(token === ')');
    }
    return word === 'list' || word === 'set' || word === 'map' ? { rest: inner } : inner;
  };
  return type(0);
}
