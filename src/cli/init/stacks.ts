// Finds a repository's root modules. All paths are relative to its top.

import { existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { join, relative } from 'node:path';
import { log } from '../../concourse/log.ts';
import { statOf } from '../../config/glob.ts';
import type { ModuleCall } from '../../config/modules.ts';
import { blocksOf, configurationFiles, readModule, wordOf } from '../../config/modules.ts';
import type { Outline } from '../../config/outline.ts';
import { isBackendBlock, outlineOf } from '../../config/outline.ts';
import { readRootModule } from '../../config/root-module.ts';
import type { Block } from '../../config/scanner.ts';
import { listText } from '../../inputs/files.ts';
import { isInside, normalised } from '../../inputs/paths.ts';
import type { EngineKind } from '../../model/engine.ts';
import { Failure } from '../../runtime/failure.ts';
import { overLimit } from '../../runtime/limits.ts';
import type { Repository } from './repository.ts';

export interface Stack extends Outline {
  readonly path: string;
  readonly engine: EngineKind;
  readonly encryptsState: boolean;
  /** Its own directory, the local modules that it calls, and what links in those point to. */
  readonly watched: readonly string[];
  /** The other root modules that lie within `watched`. */
  readonly unwatched: readonly string[];
}

/** These hold downloads, and never the repository's own modules. */
const DOWNLOADS = /^(\.git|\.terraform|\.terragrunt-cache|\.external_modules|node_modules)$/;
/** A module that lies in one of these and has no backend is a library or a sample, even if nothing calls it. */
const LIBRARY = /(^|\/)([\w-]*modules?|examples?|tests?|testdata|fixtures?|templates?)(\/|$)/i;
const MOST_CALLS = 10_000;

export function findStacks(repository: Repository): Stack[] {
  const modules = new Modules(repository.dir);
  const found = moduleDirectories(repository, repository.start);
  const isLibrary = (path: string): boolean =>
    LIBRARY.test(relative(repository.start, path)) && !modules.hasBackend(path);
  const calledBy = (paths: readonly string[]): Set<string> =>
    new Set(paths.flatMap((path) => modules.partsOf(path).filter((part) => part !== path)));

  const [libraries, candidates] = [found.filter(isLibrary), found.filter((path) => !isLibrary(path))];
  const called = calledBy(candidates);
  const sampled = calledBy(libraries.filter((path) => modules.parses(path)));
  const linked = new Set([...called].map((path) => join(repository.dir, path)));
  const isCalled = (path: string): boolean => called.has(path) || (sampled.has(path) && !modules.hasBackend(path));
  const isOnlyLinked = (path: string): boolean =>
    configurationFiles(join(repository.dir, path), 'opentofu').some((name) =>
      linked.has(join(repository.dir, path, name)),
    ) && !modules.hasOwnBackend(path, linked);
  const roots = candidates.filter((path) => !isCalled(path) && !isOnlyLinked(path));

  const unused = libraries.filter((path) => !called.has(path) && !sampled.has(path));
  if (unused.length > 0) log.line(`Left out as libraries or samples, with no backend block: ${listText(unused)}.`);
  const both = candidates.filter((path) => called.has(path) && modules.hasBackend(path));
  if (both.length > 0)
    log.warn(`Left out because they are called, although they have a backend block: ${listText(both)}.`);

  return roots.map((path) => {
    const [dir, engine] = [join(repository.dir, path), engineOf(repository.dir, path)];
    const parts = modules.partsOf(path);
    const unwatched = outermost(
      roots.filter(
        (other) => parts.some((part) => isInside(part, other)) && !parts.some((part) => isInside(other, part)),
      ),
    );
    return inModule(path, () => {
      const { encrypts, encryptsState } = readRootModule(dir, engine);
      const outline = outlineOf(repository.dir, modules.callsOf(path), engine);
      return {
        ...outline,
        path,
        engine: encrypts ? 'opentofu' : engine,
        encryptsState,
        watched: outermost(parts),
        unwatched,
      };
    });
  });
}

function moduleDirectories(repository: Repository, path: string): string[] {
  const dir = join(repository.dir, path);
  const inner = readdirSync(dir, { withFileTypes: true })
    .filter((entry) => entry.isDirectory() && !DOWNLOADS.test(entry.name))
    .map(({ name }) => join(path, name))
    .filter((child) => !repository.ignored.has(child))
    .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
  const own = configurationFiles(dir, 'opentofu').length > 0 ? [path] : [];
  return [...own, ...inner.flatMap((child) => moduleDirectories(repository, child))];
}

function outermost(paths: readonly string[]): string[] {
  return paths.filter((path) => !paths.some((other) => other !== path && isInside(other, path)));
}

/** OpenTofu, if the module has files that only it reads or writes. */
function engineOf(top: string, path: string): EngineKind {
  const dir = join(top, path);
  const lock = join(dir, '.terraform.lock.hcl');
  const isTofu =
    configurationFiles(dir, 'opentofu').some((name) => /\.tofu(\.json)?$/.test(name)) ||
    [dir, top].some((at) => existsSync(join(at, '.opentofu-version'))) ||
    (existsSync(lock) && /^provider "registry\.opentofu\.org\//m.test(readFileSync(lock, 'utf8')));
  return isTofu ? 'opentofu' : 'terraform';
}

/** The scanner's errors name only the file, and many modules have a `main.tf`. */
function inModule<T>(path: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof Failure ? new Failure(`In "${path}": ${error.message}`) : error;
  }
}

/** Reads each directory once. */
class Modules {
  private readonly blocks = new Map<string, Block[]>();

  constructor(private readonly top: string) {}

  /** Whether it parses, with all that it calls. */
  parses(path: string): boolean {
    try {
      return this.callsOf(path).length > 0;
    } catch (error) {
      if (error instanceof Failure) return false;
      throw error;
    }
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
      .some(
        (file) =>
          !linked.has(file) &&
          existsSync(file) &&
          /\bbackend\s+"\w+"\s*\{|"backend"\s*:\s*[{[]/.test(readFileSync(file, 'utf8')),
      );
  }

  /** The module itself, and its calls of local modules at any depth. */
  callsOf(root: string): ModuleCall[] {
    const calls: ModuleCall[] = [];
    const add = (prefix: string, path: string, callers: readonly string[]): void => {
      if (calls.push({ prefix, dir: join(this.top, path) }) > MOST_CALLS) {
        throw overLimit(`The root module "${root}"`, MOST_CALLS, 'calls of local modules');
      }
      for (const block of blocksOf(this.read(path), 'module')) {
        const source = wordOf(block, 'source') ?? '';
        const called = normalised(this.top, join(path, source.replaceAll('\\\\', '/')));
        const isLocal =
          /^\.\.?([/\\]|$)/.test(source) && isInside('.', called) && statOf(join(this.top, called))?.isDirectory();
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
    const blocks =
      this.blocks.get(path) ?? inModule(path, () => readModule(join(this.top, path), engineOf(this.top, path)));
    this.blocks.set(path, blocks);
    return blocks;
  }
}
