import { splitAddress, withoutKeys } from '../../model/address.ts';
import { type Picture, spread } from '../../model/reach.ts';
import type { ResourceChange } from '../../model/summary.ts';
import { addTo } from '../../runtime/maps.ts';
import { counted } from '../../runtime/text.ts';
import { LOSSES_FIRST } from '../headline.ts';
import { anchorOf } from './changes.ts';
import { type Html, html } from './html.ts';
import { BOX } from './layout.ts';

type Box = Picture['resources'][number];
/** For each action, the indexes of a resource's changes. */
type Changes = Map<string, number[]>;

/** The changed resources and what depends on them. All that a deletion or a replacement reaches is marked. */
export function pictureSection(picture: Picture, changes: readonly ResourceChange[]): Html {
  const { width, height, resources, arrows, omitted } = picture;
  const own = new Map(resources.map(({ address }): [string, Changes] => [address, new Map()]));
  changes.forEach(({ address, action }, index) => {
    const found = own.get(withoutKeys(address));
    if (found) addTo(found, action, index);
  });
  const lost = [...own.values()].flatMap((each, index) => (each.has('delete') || each.has('replace') ? index : []));
  const reached = spread(lost, (index) => arrows.filter(({ from }) => from === index).map(({ to }) => to));

  const lines = arrows.map(({ from, to, points }) => {
    const start = resources[from];
    const end = resources[to];
    const path = start && end && curve([[start.x + start.width, middle(start)], ...points, [end.x - 7, middle(end)]]);
    return html`<path class="arrow${reached.has(from) && ' reached'}" data-from="${from}" data-to="${to}" d="${path}"/>`;
  });
  const boxes = resources.map((box, index) =>
    drawBox(box, own.get(box.address) ?? new Map(), { reached: reached.has(index) }),
  );
  const caption = [
    arrows.length > 0
      ? 'Arrows lead to what depends on a resource, and its number says how many do in all.'
      : 'Nothing depends on these.',
    arrows.some(({ from }) => reached.has(from)) && ' Red arrows show the reach of a deletion or a replacement.',
    omitted > 0 && ` Left out for lack of room: ${counted(omitted, 'more resource')}.`,
  ];
  return html`<section id="reach"><h2>What depends on the changes</h2><p class="caption">${caption}</p>
<div class="card picture" tabindex="0" role="group" aria-label="The changed resources and what depends on them">
<svg${width < 1400 && html` class="fits"`} width="${width}" height="${height}" viewBox="0 0 ${width} ${height}">${lines}
${boxes}</svg></div></section>`;
}

function drawBox({ address, dependents, x, y, width }: Box, changes: Changes, { reached }: { reached: boolean }): Html {
  const { module, resource } = splitAddress(address);
  const actions = LOSSES_FIRST.filter((action) => changes.has(action));
  const countOf = (action: string): number => changes.get(action)?.length ?? 0;
  const what = actions.map((action) => (countOf(action) > 1 ? `${action} ${counted(countOf(action))}` : action));
  const status = what.join(', ') || 'unchanged';
  const room = Math.floor((width - 2 * BOX.padding) / BOX.character);
  const [main] = actions;
  const first = main && changes.get(main)?.[0];
  const depend = `${counted(dependents, 'resource')} ${dependents === 1 ? 'depends' : 'depend'} on it`;
  const reach = main && dependents > 0 ? `→ ${counted(dependents)}` : '';
  const where = cut(module && `in ${module}`, Math.floor(room * 1.08) - status.length - reach.length - 2);
  const drawn = html`<title>${address}: ${status}; ${depend}</title><rect width="${width}" height="${BOX.height}" rx="8"/>
<text x="${BOX.padding}" y="19">${cut(resource, room)}</text>
<text x="${BOX.padding}" y="36" class="below"><tspan>${cut(status, room)}</tspan> ${where}</text>
<text x="${width - BOX.padding}" y="36" class="below" text-anchor="end">${reach}</text>`;
  return html`<g class="box ${main ?? 'unchanged'}${reached && ' reached'}" transform="translate(${x} ${y})">${first === undefined ? drawn : html`<a href="#${anchorOf(first)}">${drawn}</a>`}</g>
`;
}

function middle({ y }: Box): number {
  return y + BOX.height / 2;
}

/** A line that is level at each point, with an open arrowhead at its end. */
function curve(points: readonly (readonly number[])[]): string {
  const steps = points.map(([x = 0, y = 0], index) => {
    const [fromX = 0, fromY = 0] = points[index - 1] ?? [];
    return index === 0 ? `M${x} ${y}` : `C${(fromX + x) / 2} ${fromY} ${(fromX + x) / 2} ${y} ${x} ${y}`;
  });
  return `${steps.join('')}h6m-5 -4l5 4l-5 4`;
}

/** Shortens a name in the middle, because similar names often differ only at the end. */
function cut(text: string, room: number): string {
  if (text.length <= room) return text;
  const head = Math.floor((room - 1) / 2);
  return room < 5 ? '' : `${text.slice(0, head)}…${text.slice(head + 1 - room)}`;
}
