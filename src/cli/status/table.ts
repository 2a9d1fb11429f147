import { table } from '../../concourse/log.ts';
import { ageOf, formatDuration } from '../../runtime/duration.ts';
import { escapeControls } from '../../secrets/escapes.ts';
import type { EnvironmentStatus } from './environment.ts';

/** `env_name` is null if the resource has no environment yet, or if they could not be listed. */
export type Row = EnvironmentStatus & {
  readonly resource: string;
  readonly env_name: string | null;
  readonly error?: string;
};

export function statusTable(rows: readonly Row[]): string {
  const cells = rows.map((row) => [
    row.resource,
    row.env_name ?? '-',
    ...(row.error
      ? []
      : [appliedText(row), row.applied?.commit?.slice(0, 12) ?? '-', pendingText(row), driftText(row)]),
  ]);
  const head = ['RESOURCE', 'ENVIRONMENT', 'LAST APPLY', 'COMMIT', 'PENDING PLAN', 'DRIFT'];
  const [first = '', ...lines] = table([head, ...cells].map((row) => row.map(escapeControls))).split('\n');
  // An error's text is long, so it is added afterwards: as a cell it would widen its column.
  const start = first.indexOf('LAST APPLY');
  return [
    first,
    ...lines.map((line, index) => (rows[index]?.error ? `${line.padEnd(start)}Error: ${rows[index].error}` : line)),
  ].join('\n');
}

function appliedText({ applied, unfinished, changed_elsewhere }: Row): string {
  const parts = [
    applied && `${applied.action === 'destroy' ? 'destroyed ' : ''}${ago(applied.time)}`,
    unfinished &&
      `${unfinished.action} ${unfinished.status === 'failed' ? `failed ${ago(unfinished.time)}` : 'running'}`,
    changed_elsewhere && `${applied ? 'changed' : 'applied'} elsewhere`,
  ];
  return parts.filter(Boolean).join(', then ') || 'never';
}

function pendingText({ pending }: Row): string {
  return pending ? `${pending.id}: ${pending.action === 'destroy' ? 'destroy, ' : ''}${pending.changes}` : '-';
}

function driftText({ drift }: Row): string {
  if (!drift) return 'not checked';
  const result = drift.drifted ? `${drift.addresses.length} drifted` : 'none';
  return `${result} (${ago(drift.time)}${drift.outdated ? ', before the last apply' : ''})`;
}

function ago(time: string): string {
  return `${formatDuration(ageOf(time))} ago`;
}
