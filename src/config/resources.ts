import type { EngineKind } from '../model/engine.ts';
import { jsonIn } from '../runtime/json.ts';
import { blocksOf, installedModules } from './modules.ts';
import type { Block } from './scanner.ts';

/** A managed resource as the configuration declares it, in one call of its module. */
export interface Resource {
  /** Without keys. */
  readonly address: string;
  /** `type.name`. */
  readonly name: string;
  readonly dir: string;
  readonly block: Block;
}

/** Needs the modules to be installed. */
export function readResources(root: string, engine: EngineKind): Resource[] {
  return installedModules(root, engine).flatMap(({ prefix, dir, blocks }) =>
    blocksOf(blocks, 'resource').map((block) => {
      const name = block.labels.join('.');
      return { address: prefix + name, name, dir, block };
    }),
  );
}

/** The paths under `ignore_changes`, such as `[['tags', 'Owner']]`. `all` gives one empty path. */
export function ignoredPaths(resource: Block): string[][] {
  const text = blocksOf(resource.blocks, 'lifecycle')[0]?.attributes.get('ignore_changes')?.text ?? '';
  if (/^"?all"?$/.test(text)) return [[]];
  const words = (of: string): string[] =>
    of.match(/"(?:[^"\\]|\\.)*"|#.*|\/\/.*|\/\*[\s\S]*?\*\/|[\p{ID_Continue}-]+|,/gu) ?? [];
  const paths: string[][] = [[]];
  const read = (word: string): void => {
    const path = paths.at(-1) ?? [];
    const quoted = word.startsWith('"') && String(jsonIn(word));
    if (word === ',') paths.push([]);
    // A `.tf.json` file, or old code, has each whole path in quotes.
    else if (quoted && path.length === 0) words(quoted).forEach(read);
    else if (!/^[#/]/.test(word)) path.push(quoted || word);
  };
  words(text).forEach(read);
  return paths.filter((path) => path.length > 0);
}
