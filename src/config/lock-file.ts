import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readEngineFile } from '../runtime/files.ts';
import { blocksOf, wordOf } from './modules.ts';
import { scanHcl } from './scanner.ts';

export const LOCK_FILE = '.terraform.lock.hcl';

export interface LockedProvider {
  /** Such as `registry.terraform.io/hashicorp/aws`. */
  readonly address: string;
  readonly version: string;
  /** `h1:` is the hash of one platform's files, and `zh:` that of one platform's zip archive. */
  readonly hashes: readonly string[];
}

/** The providers in a root module's lock file, if it has one. */
export function lockedProviders(root: string): LockedProvider[] {
  const file = join(root, LOCK_FILE);
  if (!existsSync(file)) return [];
  const { blocks } = scanHcl(readEngineFile(file, LOCK_FILE), file);
  return blocksOf(blocks, 'provider').map((block) => ({
    address: block.labels[0] ?? '',
    version: wordOf(block, 'version') ?? '',
    hashes: stringsIn(block.attributes.get('hashes')?.text ?? ''),
  }));
}

/** A hash in a comment must not count: the engine would check nothing against it. */
function stringsIn(list: string): string[] {
  const tokens = list.matchAll(/"((?:[^"\\\n]|\\.)*)"|(?:#|\/\/).*|\/\*[\s\S]*?\*\//g);
  return [...tokens].flatMap(([, text]) => text ?? []);
}
