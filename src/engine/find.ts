import { existsSync } from 'node:fs';
import { isAbsolute, resolve } from 'node:path';
import which from 'which';
import { COMMANDS, ENGINE_NAMES, type EngineKind } from '../model/engine.ts';
import { Failure } from '../runtime/failure.ts';

export interface Engine {
  readonly kind: EngineKind;
  readonly path: string;
}

/** `inputs` is a put's directory. `check` and get have none, so if `engine_path` points there they use the bundled engine. */
export function findEngine(kind: EngineKind, given: string | undefined, searchPath?: string, inputs?: string): Engine {
  let wanted = given ?? COMMANDS[kind];
  if (given && !isAbsolute(given)) {
    if (inputs && (given.includes('/') || existsSync(resolve(inputs, given)))) wanted = resolve(inputs, given);
    else if (!inputs && !which.sync(given, { path: searchPath, nothrow: true })) wanted = COMMANDS[kind];
  }
  const path = which.sync(wanted, { path: searchPath, nothrow: true });
  if (path) return { kind, path: resolve(path) };
  if (given) throw new Failure(`engine_path "${given}" is not an executable file among the inputs or in the image.`);
  throw new Failure(
    `${ENGINE_NAMES[kind]} is missing: there is no "${wanted}" on PATH. Install it, or set engine_path.`,
  );
}

export function assertSupportedVersion(kind: EngineKind, version: string): void {
  const [major = 0, minor = 0] = version.split('.').map(Number);
  if (major > 1 || (major === 1 && minor >= 7)) return;
  throw new Failure(`${ENGINE_NAMES[kind]} ${version} is too old: 1.7 or later is needed.`);
}
