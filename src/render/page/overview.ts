import type { Report } from '../../history/formats/current.ts';
import type { Commit } from '../../model/review.ts';
import { problemText } from '../../model/state-problem.ts';
import { lossesOf, type Summary } from '../../model/summary.ts';
import { counted } from '../../runtime/text.ts';
import { commitText, countsText, LOSSES_FIRST, reasonOf, timeText, titleOf } from '../headline.ts';
import { anchorOf, tag } from './changes.ts';
import { type Html, html, type Markup } from './html.ts';

/** The first screen: the verdict, the commit, the counts, and all that is deleted or replaced. */
export function overview(report: Report): Html {
  const { summary, build, plan } = report;
  const { source, applied_source, guard, error, counts } = summary;
  const maker = /^https?:\/\//.test(build.url ?? '') ? html`<a href="${build.url}">${build.label}</a>` : build.label;
  const bar = LOSSES_FIRST.filter((action) => counts[action] > 0).map(
    (action) => html`<li class="${action}"><b>${counted(counts[action])}</b> to ${action}</li>`,
  );
  const others = countsText({ ...summary, counts: { ...counts, ...NO_COUNTS } });
  const more = bar.length === 0 || !others.startsWith('no changes');

  return html`<header>
<p class="made"><code>${report.id}</code>, made ${timeText(report.time)} by ${maker}</p>
<div class="title"><h1>${titleOf(report)} for <span>${summary.env_name}</span></h1>
${error ? html`<p class="verdict refuse">Failed</p>` : guard && html`<p class="verdict ${guard.verdict}">Guard: ${guard.verdict}</p>`}</div>
${summary.state_problem && html`<p class="card refuse">${problemText(summary.state_problem, summary.env_name)}</p>`}
<dl>${source && commitRow('Commit', source, `by ${source.author}`)}${applied_source && commitRow('Now running', applied_source)}</dl>
<ul class="counts" aria-label="Changes">${bar}${more && html`<li class="other">${error ? `Changes: ${others}` : others}</li>`}</ul>
${plan?.notes.map((note) => html`<p class="card warn"><b>Note:</b> ${note}</p>`)}
${error && html`<p class="card refuse"><b>Error:</b> <code>${error}</code></p>`}
<div class="cards">${losses(summary)}${findings(summary)}</div>
</header>`;
}

const NO_COUNTS = Object.fromEntries(LOSSES_FIRST.map((action) => [action, 0]));

function commitRow(title: string, commit: Commit, more?: string): Html {
  const [, id, subject] = /^(\S*) (.*)$/s.exec(commitText(commit)) ?? [];
  return html`<dt>${title}</dt><dd${commit.dirty && html` class="edited"`}><code title="${commit.commit}">${id}</code> <bdi>${subject}</bdi> <small>${more}</small></dd>`;
}

function losses(summary: Summary): Markup {
  const indexes = new Map(summary.changes.map((change, index) => [change, index]));
  const items = lossesOf(summary).map(
    (change) =>
      html`<li>${tag(change.action)}<span><a href="#${anchorOf(indexes.get(change) ?? 0)}"><code>${change.address}</code></a> <small>${reasonOf(change)}</small></span></li>`,
  );
  return items.length > 0 && listCard('losses', 'refuse', 'Deletions and replacements', items);
}

function findings({ guard }: Summary): Markup {
  const items = (guard?.findings ?? []).map(
    ({ severity, message }) => html`<li>${tag(severity)}<span class="message">${message}</span></li>`,
  );
  return (
    items.length > 0 &&
    listCard('findings', guard?.verdict === 'pass' ? 'warn' : 'refuse', "The guard's findings", items)
  );
}

function listCard(id: string, kind: string, title: string, items: readonly Html[]): Html {
  return html`<section id="${id}" class="card ${kind}"><h2>${title} <span class="count">${counted(items.length)}</span></h2>
<ul class="tagged scrolls" tabindex="0" aria-label="${title}">${items}</ul></section>`;
}
