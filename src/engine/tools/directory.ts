// The directory that `concourse-terraform tools` fills. Nothing in it is trusted: engines are checked against their
// signatures, and providers against the lock file.

import { existsSync, realpathSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { LockedProvider } from '../../config/lock-file.ts';
import { COMMANDS, type EngineKind, TOOLS_MARKER } from '../../model/engine.ts';
import { Failure } from '../../runtime/failure.ts';
import { namesIn, readTextFile } from '../../runtime/files.ts';
import { dig, jsonIn } from '../../runtime/json.ts';

export const DEFAULT_TOOLS = '/opt/tools';
export const TOOLS_FORMAT = 1;

/** As Go names it. */
export const PLATFORM = `${process.platform}_${{ x64: 'amd64', ia32: '386' }[process.arch as string] ?? process.arch}`;

/** The real path of the directory, if it has been filled. `inputs` is a put's directory, which other steps lack. */
export function findTools(given: string | undefined, inputs?: string): string | undefined {
  const path = given ?? DEFAULT_TOOLS;
  if (!inputs && !path.startsWith('/')) return undefined;
  const dir = resolve(inputs ?? '/', path);
  if (!existsSync(join(dir, TOOLS_MARKER))) return undefined;
  if (dig(jsonIn(readTextFile(join(dir, TOOLS_MARKER))), ['format']) === TOOLS_FORMAT) return realpathSync(dir);
  throw new Failure(`tools: "${path}" is damaged, or was filled by a newer release. Empty it, and fill it again.`);
}

/** Holds the files of one release, as they were published. */
export function releasePath(tools: string, kind: EngineKind, version: string): string {
  return join(tools, 'engines', COMMANDS[kind], version, PLATFORM);
}

export function releasesIn(tools: string, kind: EngineKind): string[] {
  return namesIn(join(tools, 'engines', COMMANDS[kind])).filter((version) =>
    existsSync(releasePath(tools, kind, version)),
  );
}

export interface ProviderPaths {
  /** `providers/` has the layout of an unpacked `filesystem_mirror`. */
  readonly unpacked: string;
  /** The zip archive that it came from. Only that can be checked against a `zh:` hash. */
  readonly archive: string;
  /** Holds its `h1:` hash, which tells whether a lock file covers it without reading all of it. */
  readonly hash: string;
}

export function providerPaths(tools: string, provider: LockedProvider): ProviderPaths {
  const beside = join(tools, 'archives', unpackedName(provider));
  return { unpacked: join(tools, 'providers', unpackedName(provider)), archive: `${beside}.zip`, hash: `${beside}.h1` };
}

/** The path of an unpacked provider in a mirror, and in `.terraform/providers`. */
export function unpackedName({ address, version }: LockedProvider): string {
  return join(address, version, PLATFORM);
}

/** The path of a provider's archive in a mirror. */
export function packedName({ address, version }: LockedProvider): string {
  return join(address, `terraform-provider-${address.split('/')[2]}_${version}_${PLATFORM}.zip`);
}

/** Whether its address and version are safe in a path, a URL and HCL. The engine refuses any other. */
export function isWellFormed({ address, version }: LockedProvider): boolean {
  return /^[\p{L}\p{N}][\p{L}\p{N}.:-]*(\/[\p{L}\p{N}_-]+){2}$/u.test(address) && /^\d[\w.+-]*$/.test(version);
}
