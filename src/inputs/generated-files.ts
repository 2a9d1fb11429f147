import type { Block } from '../config/scanner.ts';
import { writeBlock } from '../config/write.ts';
import { addTo } from '../runtime/maps.ts';
import { GENERATED, type Overlay } from './overlay.ts';

/** Configuration files of our own, put together block by block. */
export class GeneratedFiles {
  private readonly blocks = new Map<string, Block[]>();

  add(dir: string, name: string, content: Block): void {
    addTo(this.blocks, `${dir}/${GENERATED}${name}`, content);
  }

  writeTo(overlay: Overlay): void {
    for (const [path, blocks] of this.blocks) overlay.write(path, blocks.map(writeBlock).join(''));
  }
}
