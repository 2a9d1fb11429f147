import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './import-source.js';

/** These packages come with another one built in, which esbuild cannot see. */
const BUILT_IN = { 'node_modules/@dagrejs/dagre': 'node_modules/@dagrejs/graphlib' };

/** The licences of the packages that went into the given esbuild results. */
export function thirdPartyLicences(results) {
  const inputs = results.flatMap(({ metafile }) => Object.keys(metafile.inputs));
  const packages = new Set(inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  for (const dir of packages) if (BUILT_IN[dir]) packages.add(BUILT_IN[dir]);
  const namesByText = new Map();
  for (const dir of [...packages].sort().map((path) => join(root, path))) {
    const { name, version, license } = JSON.parse(readFileSync(join(dir, 'package.json'), 'utf8'));
    const file = readdirSync(dir).find((entry) => /^licen[cs]e/i.test(entry));
    const text = file ? readFileSync(join(dir, file), 'utf8').trim() : `Licence: ${license}`;
    namesByText.set(text, [...(namesByText.get(text) ?? []), `${name} ${version}`]);
  }
  return [...namesByText].map(([text, names]) => `${names.join('\n')}\n\n${text}\n`).join(`\n${'='.repeat(80)}\n\n`);
}
