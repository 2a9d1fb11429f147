import { ANY_VERSION, wantedByModule } from '../../engine/versions/wanted.ts';
import { ParseFailure } from '../../runtime/failure.ts';
import { engineOf, inModule, Modules } from './modules.ts';

// Finds a repository's root modules. All paths are relative to its top.

import { readdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import { log } from '../../concourse/log.ts';
import { configurationFiles } from '../../config/modules.ts';
import { readRootModule } from '../../config/root-module.ts';
import { listText } from '../../inputs/files.ts';
import { isInside, normalised } from '../../inputs/paths.ts';
import type { EngineKind } from '../../model/engine.ts';
import { type Outline, outlineOf } from './outline/outline.ts';
import type { Repository } from './repository.ts';

export interface Stack extends Outline {
  readonly path: string;
  readonly engine: EngineKind;
  readonly encryptsState: boolean;
  /** Whether it asks for a version of the engine, in a way that `engine_version: auto` can follow. */
  readonly namesVersion: boolean;
  /** Its own directory, the local modules that it calls, and what links in those point to. */
  readonly watched: readonly string[];
  /** The other root modules that lie within `watched`. */
  readonly unwatched: readonly string[];
}

/** These hold downloads, and never the repository's own modules. */
const DOWNLOADS = /^(\.git|\.terraform|\.terragrunt-cache|\.external_modules|node_modules)$/;
/** A module that lies in one of these and has no backend is a library or a sample, even if nothing calls it. */
const LIBRARY = /(^|\/)([\w-]*modules?|examples?|tests?|testdata|fixtures?|templates?)(\/|$)/i;

export function findStacks(repository: Repository): Stack[] {
  const modules = new Modules(repository.dir);
  const found = moduleDirectories(repository, repository.start);
  const isLibrary = (path: string): boolean =>
    LIBRARY.test(relative(repository.start, path)) && !modules.hasBackend(path);
  const calledBy = (paths: readonly string[]): Set<string> =>
    new Set(paths.flatMap((path) => modules.partsOf(path).filter((part) => part !== path)));

  const libraries = found.filter(isLibrary);
  const candidates = found.filter((path) => !isLibrary(path));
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
    const dir = join(repository.dir, path);
    const engine = engineOf(repository.dir, path);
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
        namesVersion: namesVersion(dir, repository.dir, encrypts ? 'opentofu' : engine),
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

function namesVersion(dir: string, top: string, engine: EngineKind): boolean {
  try {
    return wantedByModule(dir, top, engine) !== ANY_VERSION;
  } catch (error) {
    if (!(error instanceof ParseFailure)) throw error;
    log.warn(`${error.message} Set engine_version for "${normalised(top, dir)}" yourself.`);
    return false;
  }
}
