import { announcedIn } from '../../engine/outcome.ts';
import { splitAddress } from '../../model/address.ts';
import type { ChangeAction, ResourceChange, Summary } from '../../model/summary.ts';
import type { DiffLine } from '../diff.ts';
import { LOSSES_FIRST, reasonOf } from '../headline.ts';
import { counted, type Html, html } from './html.ts';

type Diff = readonly DiffLine[];

export function anchorOf(index: number): string {
  return `change-${index + 1}`;
}

export function tag(word: string): Html {
  return html`<b class="tag ${word}">${word}</b>`;
}

/** Gives each change its part of the engine's text. No line is lost: what belongs to no change is the `rest`. */
export function splitByChange(changes: readonly ResourceChange[], lines: Diff): { diffs: Diff[]; rest: Diff } {
  const keyOf = ({ address, deposed = '' }: Pick<ResourceChange, 'address' | 'deposed'>): string => address + deposed;
  const diffs = changes.map((): DiffLine[] => []);
  // Several changes share an address if their keys are masked.
  const waiting = new Map<string, DiffLine[][]>();
  for (const [index, change] of changes.entries()) {
    const key = keyOf(change);
    waiting
      .set(key, waiting.get(key) ?? [])
      .get(key)
      ?.push(diffs[index] ?? []);
  }

  const rest: DiffLine[] = [];
  let current = rest;
  let afterBlank = true;
  for (const line of lines) {
    // Within a change, whatever follows a blank line is indented by four or more.
    if (afterBlank && line.text !== '' && !line.text.startsWith('    ')) {
      const announced = announcedIn(line.text);
      current = (announced && waiting.get(keyOf(announced))?.shift()) ?? rest;
    }
    current.push(line);
    afterBlank = line.text === '';
  }
  return { diffs, rest };
}

/** Every change, by module. The script shows the filter, because only it can make that work. */
export function changeList({ changes, counts }: Summary, diffs: readonly Diff[]): Html {
  const modules = new Map<string, Html[]>([['', []]]);
  for (const action of LOSSES_FIRST) {
    for (const [index, change] of changes.entries()) {
      if (change.action !== action) continue;
      const { module } = splitAddress(change.address);
      modules
        .set(module, modules.get(module) ?? [])
        .get(module)
        ?.push(changeRow(change, module, index, diffs[index]));
    }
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
export function actionsOf({ action, imported, previous_address }: ResourceChange): ChangeAction[] {
  return [
    action,
    ...(imported && action !== 'import' ? (['import'] as const) : []),
    ...(previous_address && action !== 'move' ? (['move'] as const) : []),
  ];
}

function changeRow(change: ResourceChange, module: string, index: number, diff: Diff = []): Html {
  const { address, action, previous_address, imported, order } = change;
  const notes = [
    reasonOf(change),
    order === 'create_then_delete' && 'created first',
    previous_address && `moved from ${previous_address}`,
    imported && action !== 'import' && 'imported',
  ].filter(Boolean);
  const body = diff.length > 0 ? diffBlock(diff) : NO_DIFF;
  const name = module ? html`<i>${module}.</i>${address.slice(module.length + 1)}` : address;
  return html`<details class="change" id="${anchorOf(index)}" data-actions="${actionsOf(change).join(' ')}"><summary>${tag(action)}<span><code>${name}</code>${notes.length > 0 && html` <small>${notes.join('; ')}</small>`}</span></summary>${body}</details>
`;
}

const NO_DIFF = html`<p>The stored text has no part of its own for this change. See the rest of the plan below, or the log of the build that made it.</p>`;

/** Neighbouring lines of one kind share an element, which keeps a large page light. */
export function diffBlock(lines: Diff): Html {
  const runs: { kind: string; text: string }[] = [];
  const end = lines.findLastIndex(({ text }) => text !== '') + 1;
  for (const { text, sign } of lines.slice(0, end)) {
    const kind = text.endsWith('# forces replacement') ? 'forces' : (KINDS[sign ?? ''] ?? '');
    const last = runs.at(-1);
    if (last?.kind === kind) last.text += `${text}\n`;
    else runs.push({ kind, text: `${text}\n` });
  }
  return html`<pre>${runs.map(({ kind, text }) => (kind ? html`<span class="${kind}">${text}</span>` : text))}</pre>`;
}

const KINDS: Record<string, string> = { '+': 'create', '-': 'delete', '~': 'update' };
