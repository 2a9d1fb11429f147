import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Component } from '../model/review.ts';
import { blocksOf, moduleCalls, wordOf } from './modules.ts';
import { scanHcl } from './scanner.ts';

/** The versions of the providers and modules that `init` has installed for a root module. */
export function installedComponents(root: string): Component[] {
  const lockFile = join(root, '.terraform.lock.hcl');
  const locked = existsSync(lockFile) ? scanHcl(new TextDecoder().decode(readFileSync(lockFile)), lockFile).blocks : [];
  const providers = blocksOf(locked, 'provider').map(
    (block): Component => ({ kind: 'provider', name: block.labels[0] ?? '', version: wordOf(block, 'version') ?? '' }),
  );
  const modules = moduleCalls(root).flatMap(({ prefix, version }): Component[] =>
    version ? [{ kind: 'module', name: prefix.slice(0, -1), version }] : [],
  );
  return [...providers, ...modules];
}
