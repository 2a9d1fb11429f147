import { existsSync } from 'node:fs';
import { isAbsolute, resolve } from 'node:path';
import which from 'which';
import { Failure } from '../runtime/failure.ts';

export type EngineKind = 'terraform' | 'opentofu';

export interface Engine {
  readonly kind: EngineKind;
  readonly path: string;
}

export const ENGINE_NAMES: Record<EngineKind, string> = { terraform: 'Terraform', opentofu: 'OpenTofu' };
export const COMMANDS: Record<EngineKind, string> = { terraform: 'terraform', opentofu: 'tofu' };

/** `inputs` is a put's directory. Other steps have no inputs, so they use the bundled engine in place of one there. */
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

export function needSupportedVersion({ kind }: Engine, version: string): void {
  const [major = 0, minor = 0] = version.split('.').map(Number);
  if (major > 1 || (major === 1 && minor >= 7)) return;
  throw new Failure(`${ENGINE_NAMES[kind]} ${version} is too old: 1.7 or later is needed.`);
}
