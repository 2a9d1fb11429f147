import type { Fetched, Read, Store } from '../store.ts';

/** Named objects, with the operations of a store. */
export interface Objects extends Pick<Store, 'putIf' | 'list' | 'delete' | 'locate'> {
  /** With `length`, reads only the start. */
  get<T>(name: string, read: Read<T>, length?: number): Promise<Fetched<T> | undefined>;
}

/** The engine's state files, by workspace. Only the engine writes them. */
export type Workspaces = Pick<Objects, 'get' | 'list' | 'delete'>;

/** A native client: it reaches a backend without the engine. */
export interface Client {
  readonly kind: 'client';
  /** Our objects, by their keys. */
  readonly objects: Objects;
  readonly workspaces: Workspaces;
  now(): number | undefined;
}

/** A view of the objects whose names have this prefix and suffix. It names each by the part between the two. */
export function between(
  all: Objects,
  prefix: string,
  suffix = '',
  named = (name: string) => prefix + name + suffix,
): Objects {
  return {
    get: (name, read, length) => all.get(named(name), read, length),
    putIf: (name, content, condition) => all.putIf(named(name), content, condition),
    delete: (name) => all.delete(named(name)),
    locate: (name) => all.locate(named(name)),
    list: async (start) =>
      (await all.list(prefix + start))
        .filter((name) => name.endsWith(suffix))
        .map((name) => name.slice(prefix.length, name.length - suffix.length)),
  };
}

export interface Token {
  readonly value: string;
  readonly seconds: number;
}

/** Asks for a token when it is first needed, and again shortly before it expires. A failure is not remembered. */
export function renewing(ask: () => Promise<Token>): () => Promise<string> {
  let current: Promise<string> | undefined;
  let expires = Number.POSITIVE_INFINITY;
  return () => {
    if (!current || Date.now() > expires) {
      expires = Number.POSITIVE_INFINITY;
      current = ask().then(({ value, seconds }) => {
        expires = Date.now() + ((seconds || 0) * 1000 * 3) / 4;
        return value;
      });
      current.catch(() => {
        current = undefined;
      });
    }
    return current;
  };
}
