import { splitAddress } from '../../model/address.ts';
import type { Picture, Reach } from '../../model/reach.ts';

export const BOX = { height: 46, padding: 12, character: 7.3, narrowest: 200, widest: 330 } as const;
const MARGIN = 8;
const GAP = 12;
const PAGE_WIDTH = 1060;

/** Resources with arrows run from left to right. Those without any stand in rows below. */
export async function layOut({ resources, arrows, omitted }: Reach): Promise<Picture> {
  const boxes = resources.map((resource) => ({ ...resource, x: 0, y: 0, width: widthFor(resource.address) }));
  const linked = new Set(arrows.flatMap(({ from, to }) => [from, to]));
  const lines = arrows.map((arrow) => ({ ...arrow, points: [] as number[][] }));
  let width = 0;
  let height = 0;

  if (arrows.length > 0) {
    const { Graph, layout } = await import('@dagrejs/dagre');
    const graph = new Graph().setGraph({ rankdir: 'LR', nodesep: GAP, ranksep: 56, marginx: MARGIN, marginy: MARGIN });
    for (const index of linked) graph.setNode(String(index), { width: boxes[index]?.width, height: BOX.height });
    for (const { from, to } of arrows) graph.setEdge(String(from), String(to), {});
    layout(graph);
    // The boxes of one column share their centre, and get the width of the widest.
    const placed = [...linked].map((index) => graph.node(String(index)));
    for (const [index, box] of boxes.entries()) {
      const centre = graph.node(String(index));
      if (!centre) continue;
      box.width = Math.max(...placed.filter(({ x }) => x === centre.x).map((other) => other.width));
      box.x = Math.round(centre.x - box.width / 2);
      box.y = Math.round(centre.y - BOX.height / 2);
    }
    for (const line of lines) {
      // The first and the last point lie somewhere on the boxes' borders. Ours start and end at their sides.
      const bends: { x: number; y: number }[] = graph.edge(String(line.from), String(line.to)).points.slice(1, -1);
      line.points = bends.map(({ x, y }) => [Math.round(x), Math.round(y)]);
    }
    ({ width = 0, height = 0 } = graph.graph());
  }

  const alone = boxes.filter((_, index) => !linked.has(index));
  const column = Math.max(0, ...alone.map((box) => box.width)) + GAP;
  const columns = Math.floor(Math.max(width, PAGE_WIDTH) / column);
  const top = height + MARGIN;
  for (const [index, box] of alone.entries()) {
    box.width = column - GAP;
    box.x = MARGIN + (index % columns) * column;
    box.y = top + Math.floor(index / columns) * (BOX.height + GAP);
    width = Math.max(width, box.x + box.width + MARGIN);
    height = box.y + BOX.height + MARGIN;
  }
  return { width: Math.ceil(width), height: Math.ceil(height), resources: boxes, arrows: lines, omitted };
}

function widthFor(address: string): number {
  const { module, resource } = splitAddress(address);
  const needed = Math.max(resource.length, (module && module.length + 18) || 0) * BOX.character + 2 * BOX.padding + 4;
  return Math.ceil(Math.min(BOX.widest, Math.max(BOX.narrowest, needed)));
}
