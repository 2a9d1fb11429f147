import { LOCK_FILE } from '../../config/lock-file.ts';
import { nearestVersionFile } from '../../engine/versions/wanted.ts';
import { Failure, unlessThrown } from '../../runtime/failure.ts';
import { isDirectory, textIfAny } from '../../runtime/files.ts';
import { LIMITS, overLimit } from '../../runtime/limits.ts';
import { getOrAdd } from '../../runtime/maps.ts';

// Finds a repository's root modules. All paths are relative to its top.

import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { blocksOf, configurationFiles, type ModuleCall, readModule, wordOf } from '../../config/modules.ts';
import type { Block } from '../../config/scanner.ts';
import { isInside, normalised } from '../../inputs/paths.ts';
import type { EngineKind } from '../../model/engine.ts';
import { isBackendBlock } from './outline/outline.ts';

/** OpenTofu, if the module has files that only it reads or writes. */
export function engineOf(top: string, path: string): EngineKind {
  const dir = join(top, path);

  const isTofu =
    configurationFiles(dir, 'opentofu').some((name) => /\.tofu(\.json)?$/.test(name)) ||
    (nearestVersionFile(dir, top, 'opentofu') && !nearestVersionFile(dir, top, 'terraform')) ||
    /^provider "registry\.opentofu\.org\//m.test(textIfAny(join(dir, LOCK_FILE)));
  return isTofu ? 'opentofu' : 'terraform';
}

/** The scanner's errors name only the file, and many modules have a `main.tf`. */
export function inModule<T>(path: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof Failure ? new Failure(`In "${path}": ${error.message}`) : error;
  }
}

/** Reads each directory once. */
export class Modules {
  private readonly blocks = new Map<string, Block[]>();

  constructor(private readonly top: string) {}

  /** Whether it parses, with all that it calls. */
  parses(path: string): boolean {
    return unlessThrown(Failure, () => this.callsOf(path)) !== undefined;
  }

  /** Of a module that does not parse, the text has to tell. */
  hasBackend(path: string): boolean {
    if (!this.parses(path)) return this.hasOwnBackend(path, new Set());
    return blocksOf(this.read(path), 'terraform').some(({ blocks }) => blocks.some(isBackendBlock));
  }

  /** Whether a file has a backend block that is not among `linked`, the files that other modules link to. */
  hasOwnBackend(path: string, linked: ReadonlySet<string>): boolean {
    return configurationFiles(join(this.top, path), 'opentofu')
      .map((name) => join(this.top, path, name))
      .some((file) => !linked.has(file) && /\bbackend\s+"\w+"\s*\{|"backend"\s*:\s*[{[]/.test(textIfAny(file)));
  }

  /** The module itself, and its calls of local modules at any depth. */
  callsOf(root: string): ModuleCall[] {
    const calls: ModuleCall[] = [];
    const add = (prefix: string, path: string, callers: readonly string[]): void => {
      if (calls.push({ prefix, dir: join(this.top, path) }) > LIMITS.moduleCalls) {
        throw overLimit(`The root module "${root}"`, LIMITS.moduleCalls, 'calls of local modules');
      }
      for (const block of blocksOf(this.read(path), 'module')) {
        const source = wordOf(block, 'source') ?? '';
        const called = normalised(this.top, join(path, source.replaceAll('\\\\', '/')));
        const isLocal = /^\.\.?([/\\]|$)/.test(source) && isInside('.', called) && isDirectory(join(this.top, called));
        if (callers.includes(called) && isLocal)
          throw new Failure(`The module "${called}" calls itself, through "${path}".`);
        if (isLocal) add(`${prefix}module.${block.labels[0]}.`, called, [...callers, called]);
      }
    };
    add('', root, [root]);
    return calls;
  }

  /** The directories of `callsOf`, and the real places of those that are links or hold links. */
  partsOf(root: string): string[] {
    const dirs = [...new Set(this.callsOf(root).map(({ dir }) => dir))];
    const links = dirs.flatMap((dir) =>
      readdirSync(dir, { withFileTypes: true }).flatMap((entry) =>
        entry.isSymbolicLink() ? [join(dir, entry.name)] : [],
      ),
    );
    const real = [...dirs, ...links].filter((path) => existsSync(path)).map((path) => realpathSync(path));
    return [
      ...new Set(
        [...dirs, ...real].filter((path) => isInside(this.top, path)).map((path) => normalised(this.top, path)),
      ),
    ];
  }

  private read(path: string): Block[] {
    const read = (): Block[] => readModule(join(this.top, path), engineOf(this.top, path));
    return getOrAdd(this.blocks, path, () => inModule(path, read));
  }
}
