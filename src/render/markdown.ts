import { diffOf, signsFirst } from '../engine/text/diff.ts';
import type { Report } from '../history/formats/current.ts';
import { problemText } from '../model/state-problem.ts';
import { lossesOf } from '../model/summary.ts';
import { withoutColours } from '../secrets/escapes.ts';
import { commitText, countsText, reasonOf, sectionsOf, timeText, titleOf } from './headline.ts';

/** GitHub's limit for a comment, in characters. We count bytes, which are never fewer. */
const LIMIT = 65_536;
const LONGEST_LINE = 2000;
const CUT = 'Cut here to fit a comment';

/** A pull-request comment. Text from the user goes into code spans and fences, so that it is not read as Markdown. */
export function planMarkdown(report: Report, diff = diffOf(report.plan?.text ?? '')): string {
  const { summary, build, plan } = report;
  const author = build.url
    ? `[${code(build.label)}](<${build.url.replace(/[<>\s\\]/g, encodeURIComponent)}>)`
    : code(build.label);
  const losses = lossesOf(summary).map((change) => {
    const reason = reasonOf(change);
    return `- **${change.action}** ${code(change.address)}${reason ? `: ${code(reason)}` : ''}`;
  });
  const { source, applied_source, guard, error } = summary;
  const findings = (guard?.findings ?? []).map(({ severity, message }) => `- **${severity}** ${code(message)}`);
  const sections = sectionsOf(summary);
  const top = [
    `### ${titleOf(report)} for ${code(summary.env_name)}: ${countsText(summary)}\n`,
    summary.state_problem ? `\n> **Warning:** ${prose(problemText(summary.state_problem, summary.env_name))}\n` : '',
    ...(plan?.notes ?? []).map((note) => `\n> **Note:** ${prose(note)}\n`),
    error ? `\n**Error:** ${code(error)}\n` : '',
    guard && findings.length === 0
      ? `\n**Guard: ${guard.verdict}**\n`
      : list(`Guard: ${guard?.verdict}`, findings, 6000),
    source ? `\nCommit ${code(commitText(source))}, by ${code(source.author)}.\n` : '',
    applied_source ? `${source ? '' : '\n'}Now running ${code(commitText(applied_source))}.\n` : '',
    list('Deletions and replacements', losses, 24_000),
    ...sections.map(({ title, items }) =>
      list(
        title,
        items.map((item) => `- ${code(item)}`),
        10_000 / sections.length,
      ),
    ),
  ].join('');
  const bottom = [
    folded('Provisioning', 'text', withoutColours(plan?.provisioning ?? ''), 12_000),
    `\n${code(report.id)}, made ${timeText(report.time)} by ${author}\n`,
  ].join('');
  const room = LIMIT - Buffer.byteLength(top + bottom);
  return top + folded(error ? 'All errors' : 'Full plan', 'diff', diff, room) + bottom;
}

function list(title: string, items: readonly string[], room: number): string {
  if (items.length === 0) return '';
  const shown = fitting(items, room);
  const rest = items.length - shown.length;
  return `\n**${title}**\n\n${shown.join('\n')}\n${rest > 0 ? `\n*${CUT}: ${rest} more are in summary.json.*\n` : ''}`;
}

function folded(title: string, language: string, text: string, room: number): string {
  if (!/[^\n]/.test(text)) return '';
  const lines = text.split('\n');
  const candidates = signsFirst(fitting(lines, room, shortened).join('\n'));
  const fence = fenceFor(candidates, 3);
  const shown = fitting(candidates.split('\n'), room - 2 * fence.length - 200);
  const rest = lines.length - shown.length;
  const note = rest > 0 ? `\n*${CUT}: ${rest} more lines are in plan.txt and in the build log.*\n` : '';
  return `\n<details><summary>${title}</summary>\n\n${fence}${language}\n${shown.join('\n')}\n${fence}\n\n</details>\n${note}`;
}

/** As many of the first lines as fit into `room` bytes, each after `change`. */
function fitting(lines: readonly string[], room: number, change = (line: string): string => line): string[] {
  const shown: string[] = [];
  let used = 0;
  for (const line of lines) {
    const changed = change(line);
    used += Buffer.byteLength(changed) + 1;
    if (used > room) break;
    shown.push(changed);
  }
  return shown;
}

function shortened(line: string): string {
  return line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE)}… (line cut)` : line;
}

/** Our own sentences, in which the user's names stand in double quotes. */
function prose(text: string): string {
  return text.replaceAll('\n', ' ').replace(/"([^"]*)"/g, (_, name: string) => code(name));
}

function code(text: string): string {
  const line = shortened(text).replace(/[\r\n]/g, ' ');
  const fence = fenceFor(line, 1);
  return fence.length > 1 ? `${fence} ${line} ${fence}` : fence + line + fence;
}

function fenceFor(text: string, shortest: number): string {
  return '`'.repeat((text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length + 1), shortest));
}
