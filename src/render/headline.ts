import { colour } from '../concourse/log.ts';
import type { Report } from '../history/formats/current.ts';
import { type Effects, isDue, lossesOf, type ResourceChange } from '../model/summary.ts';

const REASONS: Record<string, string> = {
  replace_because_tainted: 'tainted',
  replace_by_request: 'as requested',
  replace_by_triggers: 'by replace_triggered_by',
  delete_because_no_resource_config: 'not in the configuration',
  delete_because_no_module: 'its module is not in the configuration',
  delete_because_wrong_repetition: 'count or for_each was added or removed',
  delete_because_count_index: 'beyond count',
  delete_because_each_key: 'its key is not in for_each',
  delete_because_no_move_target: 'moved to an address that is not in the configuration',
};

export function titleOf({ summary }: Report): string {
  if (summary.kind === 'preview') return 'Preview';
  return { apply: 'Plan', destroy: 'Destroy plan', provision: 'Provisioning plan' }[summary.action ?? 'apply'];
}

/** Such as `1 to delete, 2 to create`, or once it is done `1 deleted, 2 created`. Losses come first. */
export function countsText(effects: Effects, done = false): string {
  const order = ['delete', 'replace', 'create', 'update', 'import', 'move', 'forget'] as const;
  const past = (verb: string): string => (verb === 'forget' ? 'forgotten' : verb.replace(/e?$/, 'ed'));
  const part = (count: number, verb: string, noun = ''): string[] =>
    count > 0 ? [`${count} ${noun && `${noun}${count > 1 ? 's' : ''} `}${done ? past(verb) : `to ${verb}`}`] : [];
  const parts = [
    ...order.flatMap((action) => part(effects.counts[action], action)),
    ...part(effects.output_changes.length, 'change', 'output'),
    ...(isDue(effects.provisioning) ? ['provisioning'] : []),
  ];
  return parts.join(', ') || (effects.has_changes ? 'no changes to resources' : 'no changes');
}

export function reasonOf({ reason = '', forced_by = [], deposed }: ResourceChange): string | undefined {
  if (deposed) return `its deposed object ${deposed}`;
  return forced_by.length > 0 ? `forced by ${forced_by.join(', ')}` : REASONS[reason];
}

export function lossLines(effects: Effects): string[] {
  return lossesOf(effects).map((change) => {
    const reason = reasonOf(change);
    return `  ${colour.red(change.action.padEnd(7))} ${change.address}${reason ? ` (${reason})` : ''}`;
  });
}

export function timeText(time: string): string {
  return `${time.slice(0, 19).replace('T', ' ')} UTC`;
}

/** What a reviewer must see before anything else. */
export function headline(report: Report): string {
  const { summary, build } = report;
  const paint = lossesOf(summary).length > 0 ? colour.red : colour.green;
  return [
    colour.bold(`${titleOf(report)} ${report.id} for "${summary.env_name}"`),
    `Made ${timeText(report.time)} by ${build.label}${build.url ? `, ${build.url}` : ''}`,
    ...(report.plan?.notes ?? []).map((note) => `${colour.yellow('Note:')} ${note}`),
    `Changes: ${paint(countsText(summary))}`,
    ...lossLines(summary),
    ...(summary.drift.length > 0 ? [`Drift: ${summary.drift.length} changed or deleted outside of the engine`] : []),
  ].join('\n');
}
