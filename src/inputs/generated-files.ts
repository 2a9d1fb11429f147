import type { Block, Origin } from '../config/scanner.ts';
import { originsOfLines, writeBlock } from '../config/write.ts';
import { textIfAny } from '../runtime/files.ts';
import { addTo } from '../runtime/maps.ts';
import { GENERATED, type Overlay } from './overlay.ts';

/** Beside a generated file, a file with this ending says where the user wrote each of its lines. */
const ORIGINS = '.origins';

/** Configuration files of our own, put together block by block. */
export class GeneratedFiles {
  private readonly blocks = new Map<string, Block[]>();

  add(dir: string, name: string, content: Block): void {
    addTo(this.blocks, `${dir}/${GENERATED}${name}`, content);
  }

  writeTo(overlay: Overlay): void {
    for (const [path, blocks] of this.blocks) {
      overlay.write(path, blocks.map(writeBlock).join(''));
      const origins = blocks.flatMap((block) => originsOfLines(block));
      if (origins.some(Boolean)) overlay.write(path + ORIGINS, JSON.stringify(origins));
    }
  }
}

/** Where the user wrote each line of a generated file. The files are named relative to its directory. */
export function originsOf(path: string): (Origin | null)[] {
  return JSON.parse(textIfAny(path + ORIGINS) || '[]');
}
