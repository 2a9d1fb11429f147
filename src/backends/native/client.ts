import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import type { Readable } from 'node:stream';
import type { Env } from '../../model/engine.ts';
import { Failure, messageOf } from '../../runtime/failure.ts';
import type { Store } from '../store.ts';

export interface Fetched<T> {
  readonly value: T;
  readonly tag: string;
  readonly modified?: string;
}

/** Named objects, with the operations of a store. */
export interface Objects extends Pick<Store, 'putIf' | 'list' | 'delete' | 'locate'> {
  /** With `length`, reads only the start. */
  get<T>(name: string, read: (body: Readable) => Promise<T>, length?: number): Promise<Fetched<T> | undefined>;
}

/** Our own way into a backend. */
export interface Client {
  /** Our objects, by their keys. */
  readonly objects: Objects;
  /** The engine's state files, by workspace. */
  readonly workspaces: Objects;
  /** Whether an engine holds the lock of a workspace. */
  isLocked(workspace: string): Promise<boolean>;
  /** Absent if a lock ends with the engine that holds it. */
  breakLock?(workspace: string): Promise<void>;
  now(): number | undefined;
}

/** The objects whose names have this prefix and suffix, by what stands between the two. */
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

/** A setting as the backend sees it: from `backend_config`, or else the first of these variables that is set. */
export type Setting = (key: string, ...variables: string[]) => string;

export function settingsOf(config: Readonly<Record<string, unknown>>, env: Env): Setting {
  return (key, ...variables) => String(config[key] ?? '') || (variables.map((name) => env[name]).find(Boolean) ?? '');
}

/** Whether Go takes this text for true. */
export function isTrue(value: string): boolean {
  return /^(1|t|true)$/i.test(value);
}

export function atHome(path: string, env: Env): string {
  return path.replace(/^~(?=\/)/, () => env.HOME || homedir());
}

/** The message leaves the path out, as the setting may hold a malformed secret in its place. */
export function readNamedFile(path: string, setting: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    const reason = messageOf(error).split(',')[0];
    throw new Failure(`The backend's ${setting} names no file that can be read (${reason}). It must be in the image.`);
  }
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
