import { Failure } from '../runtime/failure.ts';

export type Place = 'source' | 'put' | 'get';

/** More than this many in one message help nobody. */
export const MOST_PROBLEMS = 100;

export interface Problem {
  /** Keys and indexes from the top of the options to the fault. */
  readonly path: readonly string[];
  readonly message: string;
  /** Set where the fault is in a key, and not in a value. */
  readonly aboutKey?: string;
}

/** Such as `params.provision[0].hosts`. */
export function nameOf(place: Place, path: readonly string[]): string {
  const top = place === 'source' ? 'source' : 'params';
  return top + path.map((key) => (/^\d+$/.test(key) ? `[${key}]` : `.${key}`)).join('');
}

export function refuse(problems: readonly Problem[]): void {
  const messages = problems.slice(0, MOST_PROBLEMS).map(({ message }) => message);
  if (messages.length > 0) throw new Failure(messages.join('\n'));
}

/** Finds the pairs of options that exclude each other, and are both `given`. */
export function clashes<Key extends string>(
  place: Place,
  given: (key: Key) => boolean,
  ...pairs: [Key, Key][]
): Problem[] {
  return pairs
    .filter((pair) => pair.every(given))
    .map(([a, b]) => ({ path: [b], message: `${nameOf(place, [a])} and ${nameOf(place, [b])} exclude each other.` }));
}
