import { partsOf, type Reference } from './expression-parts.ts';
import type { Attribute, Body } from './scanner.ts';

/** What the attributes of a block refer to, at any depth. Comments and plain text in strings do not count. */
export function referencesIn({ attributes, blocks }: Body): Reference[] {
  const own = [...attributes].flatMap(([name, attribute]) => referencesOf(name, attribute));
  return [...own, ...blocks.flatMap(referencesIn)];
}

export function referencesOf(name: string, { text }: Attribute): readonly Reference[] {
  // In a `.tf.json` file, these two hold their references in quotes.
  const bare = name === 'depends_on' || name === 'replace_triggered_by';
  return text.includes('.') ? partsOf(bare ? text.replaceAll('"', '') : text).references : [];
}
