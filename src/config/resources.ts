import type { EngineKind } from '../model/engine.ts';
import { blocksOf, moduleCalls, readModule } from './modules.ts';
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

/** Needs the modules to be installed. Calls that share a directory share its blocks. */
export function readResources(root: string, engine: EngineKind): Resource[] {
  const byDir = new Map<string, Block[]>();
  return moduleCalls(root).flatMap(({ prefix, dir }) => {
    const blocks = byDir.get(dir) ?? blocksOf(readModule(dir, engine), 'resource');
    byDir.set(dir, blocks);
    return blocks.map((block) => ({
      address: prefix + block.labels.join('.'),
      name: block.labels.join('.'),
      dir,
      block,
    }));
  });
}
