import { evaluate, orUnknown, type Scope, UNKNOWN, type Value } from './expression.ts';
import type { Attribute, Body } from './scanner.ts';

/** The steps of a reference, such as `['module', 'app', 'url']`. */
export type Reference = readonly string[];

/** Enough for `module.app[0].url`. */
const MOST_STEPS = 4;

/** What the attributes of a block refer to, at any depth. Comments and plain text in strings do not count. */
export function referencesIn({ attributes, blocks }: Body): Reference[] {
  const own = [...attributes].flatMap(([name, attribute]) => referencesOf(name, attribute));
  return [...own, ...blocks.flatMap(referencesIn)];
}

export function referencesOf(name: string, attribute: Attribute): Reference[] {
  const found = new Set<Reference>();
  // A value that notes each step taken from it. Only the longest paths are kept.
  const noting = (path: Reference): Value => {
    found.add(path);
    const get = (key: string): Value => {
      if (path.length === MOST_STEPS) return [UNKNOWN];
      found.delete(path);
      return noting([...path, key]);
    };
    return [{ keys: () => [UNKNOWN], get }, UNKNOWN];
  };
  const scope: Scope = { lookUp: (first) => noting([first]), call: () => [UNKNOWN] };
  // In a `.tf.json` file, these two hold their references in quotes.
  const bare = name === 'depends_on' || name === 'replace_triggered_by';
  // If we cannot read all of the expression, what was read of it so far still counts.
  orUnknown(() => {
    const text = bare ? attribute.text.replaceAll('"', '') : attribute.text;
    return text.includes('.') ? evaluate(text, scope) : [];
  });
  return [...found];
}
