import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import type { BackendConfig, Env } from '../model/engine.ts';
import { Failure, messageOf } from '../runtime/failure.ts';
import { engineText } from '../runtime/files.ts';

// Reads a backend's settings as the backend itself does.

/** A setting from `backend_config`, or else the first of these variables that is set. */
export type Setting = (key: string, ...variables: string[]) => string;

export function settingsOf(config: BackendConfig, env: Env): Setting {
  return (key, ...variables) => String(config[key] ?? '') || (variables.map((name) => env[name]).find(Boolean) ?? '');
}

/** Whether Go takes this for true. The engine converts text to a boolean, so `"false"` is off. */
export function isTrue(value: unknown): boolean {
  return /^(1|t|true)$/i.test(String(value));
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

/** The text of such a file, such as a key or a token, without the space around it. */
export function readNamedText(path: string, setting: string): string {
  return engineText(readNamedFile(path, setting), `The backend's ${setting}`).trim();
}
