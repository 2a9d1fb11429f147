import type { Diff } from '../../engine/text/diff.ts';
import { SIGNED } from '../../engine/text/diff.ts';
import { announcedIn } from '../../engine/text/outcome.ts';
import { splitAddress } from '../../model/address.ts';
import type { ResourceChange, Summary } from '../../model/summary.ts';
import { addTo } from '../../runtime/maps.ts';
import { LOSSES_FIRST, reasonOf } from '../headline.ts';
import { counted, escaped, Html, html } from './html.ts';

/** Within a change, whatever follows a blank line is indented by four or more. */
const NEXT_PART = new RegExp(`\n\n(?!\n|${SIGNED}? {4})`);
/** Neighbouring lines of one kind share an element, which keeps a large page light. */
const linesWith = (sign: string): RegExp => new RegExp(`(?:${SIGNED} +${sign}.*\n){1,1000}`, 'g');
const [ADDED, REMOVED, UPDATED] = [linesWith('\\+'), linesWith('-'), linesWith('~')];
const FORCING = new RegExp(`^${SIGNED}?(.* # forces replacement\n)`, 'gm');

export function anchorOf(index: number): string {
  return `change-${index + 1}`;
}

export function tag(word: string): Html {
  return html`<b class="tag ${word}">${word}</b>`;
}

/** Gives each change its part of the engine's text. No line is lost: what belongs to no change is the `rest`. */
export function splitByChange(changes: readonly ResourceChange[], whole: Diff): { diffs: Diff[]; rest: Diff } {
  const parts = whole.split(NEXT_PART);
  // Several changes share an address if their keys are masked.
  const announced = new Map<string, number[]>();
  parts.forEach((part, index) => {
    const change = announcedIn(part);
    if (change) addTo(announced, change.address + (change.deposed ?? ''), index);
  });
  const taken = new Set<number>();
  const diffs = changes.map(({ address, deposed = '' }) => {
    const index = announced.get(address + deposed)?.shift() ?? -1;
    taken.add(index);
    return parts[index] ?? '';
  });
  return { diffs, rest: parts.filter((_, index) => !taken.has(index)).join('\n\n') };
}

/** Every change, by module. The script shows the filter, because only it can make that work. */
export function changeList({ changes, counts }: Summary, diffs: readonly Diff[]): Html {
  const modules = new Map<string, Html[]>([['', []]]);
  const blocks = diffBlocks(diffs);
  for (const action of LOSSES_FIRST) {
    changes.forEach((change, index) => {
      if (change.action !== action) return;
      const { module } = splitAddress(change.address);
      addTo(modules, module, changeRow(change, module, index, (diffs[index] && blocks[index]) || NO_DIFF));
    });
  }
  const groups = [...modules].map(
    ([module, rows]) =>
      rows.length > 0 &&
      html`<details class="group module" open><summary><h3>${module || 'Root module'}</h3> <span class="count">${counted(rows.length)}</span></summary>
${rows}</details>
`,
  );
  const choice = (value: string, count: number): Html =>
    html`<label class="${value}"><input type="radio" name="action" value="${value}"${value === 'all' && ' checked'}>${value} <span>${counted(count)}</span></label>`;

  return html`<section id="changes"><h2>Changes <span id="shown" class="count" role="status">${counted(changes.length)}</span></h2>
<form id="filter" role="search" autocomplete="off" hidden>
<input type="search" name="address" placeholder="Search by address ( / )" aria-label="Search by address" spellcheck="false" autocapitalize="off">
<div role="radiogroup" aria-label="Action">${choice('all', changes.length)}${LOSSES_FIRST.map((action) => counts[action] > 0 && choice(action, counts[action]))}</div>
<button type="button" name="unfold">Unfold all</button>
</form>
${groups}<p id="none" hidden>No change matches.</p></section>`;
}

/** An import or a move can come with another action, and counts as both. */
function actionsOf({ action, imported, previous_address }: ResourceChange): string {
  return `${action}${imported && action !== 'import' ? ' import' : ''}${previous_address && action !== 'move' ? ' move' : ''}`;
}

function changeRow(change: ResourceChange, module: string, index: number, body: Html): Html {
  const { address, action, previous_address, imported, order } = change;
  const notes = [
    reasonOf(change),
    order === 'create_then_delete' && 'created first',
    previous_address && `moved from ${previous_address}`,
    imported && action !== 'import' && 'imported',
  ].filter(Boolean);

  const name = module ? html`<i>${module}.</i>${address.slice(module.length + 1)}` : address;
  return html`<details class="change" id="${anchorOf(index)}" data-actions="${actionsOf(change)}"><summary>${tag(action)}<span><code>${name}</code>${notes.length > 0 && html` <small>${notes.join('; ')}</small>`}</span></summary>${body}</details>
`;
}

const NO_DIFF = html`<p>The stored text has no part of its own for this change. See the rest of the plan below, or the log of the build that made it.</p>`;

/** All are painted in one pass, with a line between them that no plan's text can hold. */
export function diffBlocks(diffs: readonly Diff[]): Html[] {
  const between = '\u0001\n';
  const text = escaped(diffs.map((diff) => `${diff.trimEnd()}\n`).join(between));
  const painted = (
    text.includes('# forces replacement') ? text.replace(FORCING, '<span class="forces">$1</span>') : text
  )
    .replace(ADDED, '<span class="create">$&</span>')
    .replace(REMOVED, '<span class="delete">$&</span>')
    .replace(UPDATED, '<span class="update">$&</span>');
  return painted
    .replaceAll(SIGNED, '')
    .split(between)
    .map((block) => new Html(`<pre>${block}</pre>`));
}
