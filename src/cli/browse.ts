import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { get } from '../actions/get.ts';
import { log, logTo, table, WARNING } from '../concourse/log.ts';
import type { Run } from '../history/formats/current.ts';
import { PAGE_FILE } from '../render/get-files.ts';
import { commitText, timeText } from '../render/headline.ts';
import { Failure, messageOf } from '../runtime/failure.ts';
import { scratchDirectory } from '../runtime/scratch.ts';
import { findPlan, openTarget, type TargetFlags } from './target.ts';
import { logFor } from './terminal.ts';

interface Flags extends TargetFlags {
  readonly json?: boolean;
  readonly html?: string;
}

/** Lists an environment's runs, oldest first. */
export async function history(file: string, resource: string, flags: Flags): Promise<string> {
  const { runs, envName, running } = await openTarget(file, resource, flags, 'journals');
  if (flags.json) return JSON.stringify(runs.map(publicPart), null, 2);
  if (runs.length === 0) return `"${envName}" has no runs.`;
  const rows = runs.map((run) => [
    run.id,
    timeText(run.time),
    whatOf(run),
    run.status,
    run.build.label,
    run.approved_by?.join(', ') ?? '',
    run.source ? commitText(run.source) : '',
  ]);
  const whole = [['ID', 'TIME', 'WHAT', 'STATUS', 'BY', 'APPROVED BY', 'COMMIT'], ...rows];
  const used = whole.map((row) => row.filter((_, column) => rows.some((each) => each[column])));
  return `${table(used)}${running ? `\n\nNow running: ${commitText(running)}` : ''}`;
}

/** Runs a get, and prints its log. */
export async function show(
  file: string,
  resource: string,
  id: string | undefined,
  flags: Flags,
): Promise<string | undefined> {
  const target = await openTarget(file, resource, flags, 'plans');
  const plan = findPlan(target, id);
  const dir = scratchDirectory('plan');
  if (flags.json) logTo(() => {});
  // The page shows all that the get logs, except a warning that the plan is stale or superseded.
  else if (flags.html !== undefined) logFor(process.stderr, (text) => text.startsWith(WARNING));
  else logFor(process.stdout);
  await get({ source: target.source, version: plan.version }, dir).finally(() => logFor(process.stderr));
  if (flags.html !== undefined) writePage(join(dir, PAGE_FILE), flags.html, plan.id);
  if (!flags.json) return undefined;
  return JSON.stringify(
    { ...publicPart(plan), summary: JSON.parse(readFileSync(join(dir, 'summary.json'), 'utf8')) },
    null,
    2,
  );
}

function writePage(page: string, file: string, id: string): void {
  try {
    writeFileSync(file, readFileSync(page));
  } catch (error) {
    throw new Failure(`--html needs a file that can be written: ${messageOf(error)}`);
  }
  log.line(`Wrote the page of ${id} to ${file}.`);
}

function publicPart({ id, time, kind, intent, status, build, version, source, approved_by }: Run): object {
  return { id, time, kind, action: intent, status, by: build.label, url: build.url, version, source, approved_by };
}

function whatOf({ kind, intent }: Run): string {
  if (kind === 'change') return String(intent);
  if (kind === 'outside') return 'outside change';
  return kind === 'plan' && intent !== 'apply' ? `plan to ${intent}` : kind;
}
