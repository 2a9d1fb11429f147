// Whether a secret lies somewhere anyway, so that storing it tells nobody anything new.
import { asMap, dig, jsonIn, mapLeaves } from '../runtime/json.ts';
import { decode, QUOTING } from './escapes.ts';
import { SHORTEST_SECRET } from './text-set.ts';

export type IsHeld = (secret: string) => boolean;

/** The parts of a state's text that come from the configuration and the providers. */
export function valuesInState(text: string | undefined): unknown[] {
  const { outputs, resources } = asMap(jsonIn(text ?? ''));
  const instances = [resources].flat().flatMap((resource) => dig(resource, ['instances']));
  return [
    ...Object.values(asMap(outputs)).map((output) => dig(output, ['value'])),
    ...instances.flatMap((instance) => [dig(instance, ['attributes']), dig(instance, ['index_key'])]),
  ];
}

/** Looks among the keys and values, also inside longer strings, and inside JSON in a string. */
export function heldBy(values: unknown): IsHeld {
  const texts = new Set<string>();
  const note = (text: string): string => {
    texts.add(text);
    const unquoted = decode(text, QUOTING);
    return unquoted === text ? text : note(unquoted);
  };
  mapLeaves(values, (leaf) => leaf === null || leaf === undefined || note(String(leaf)), note);
  const all = [...texts].join('\0');
  return (given) => {
    // The engine normalises Unicode.
    const secret = given.normalize('NFC');
    if (texts.has(secret)) return true;
    if (secret.length >= SHORTEST_SECRET) return all.includes(secret);
    // Any id could hold a short secret by chance, so that must stand apart.
    return new RegExp(`(?<![\\p{L}\\d])${secret.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&')}(?![\\p{L}\\d])`, 'u').test(
      all,
    );
  };
}
