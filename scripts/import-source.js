import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';

export const root = fileURLToPath(new URL('..', import.meta.url));

/** The publishers' OpenPGP keys are imported as text. */
export const loader = { '.asc': 'text' };

/** Imports a TypeScript module of this project, which Node 20 cannot do by itself. */
export async function importSource(path) {
  const cache = join(root, 'node_modules/.cache');
  const outfile = join(cache, `${process.pid}-${path.replaceAll('/', '-')}.mjs`);
  mkdirSync(cache, { recursive: true });
  await build({
    entryPoints: [join(root, path)],
    outfile,
    bundle: true,
    loader,
    packages: 'external',
    format: 'esm',
    platform: 'node',
  });
  try {
    return await import(pathToFileURL(outfile).href);
  } finally {
    rmSync(outfile);
  }
}
