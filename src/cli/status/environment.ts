// What `status` says of one environment. These are the keys of its JSON.

import type { Environment } from '../../environment/environment.ts';
import { fetchReport } from '../../environment/fetch.ts';
import type { Journal, Report, Run } from '../../history/formats/current.ts';
import { liveLease, movedOutside, runningAttempt } from '../../history/journal.ts';
import { isOutrun, pendingPlans, type Seen, statusNow } from '../../history/plan-status.ts';
import { addressesOf } from '../../model/address.ts';
import type { Intent } from '../../model/summary.ts';
import { countsText } from '../../render/headline.ts';
import { withMaskedAddresses } from '../../render/report.ts';

interface Event {
  readonly id: string;
  readonly time: string;
  readonly by: string;
  readonly url?: string;
  readonly commit: string | null;
  readonly subject: string | null;
}

export interface EnvironmentStatus {
  /** The last apply or destroy that succeeded. */
  readonly applied: (Event & { readonly action?: Intent }) | null;
  /** The newest plan that can still be applied. */
  readonly pending:
    | (Event & { readonly action?: Intent; readonly has_changes: boolean; readonly changes: string })
    | null;
  /** The newest preview of the whole environment. `outdated` means that an apply has run since. */
  readonly drift:
    | (Event & { readonly drifted: boolean; readonly addresses: string[]; readonly outdated: boolean })
    | null;
  /** The last attempt, if it has failed or is still running. */
  readonly unfinished?: Event & { readonly action?: Intent; readonly status: 'failed' | 'applying' };
  /** Set if the state was last changed by something other than this resource. */
  readonly changed_elsewhere?: true;
}

/** Reads an environment's journal and state, and changes nothing. */
export async function environmentStatus(environment: Environment): Promise<EnvironmentStatus> {
  const { history } = environment;
  const [journal, head] = await Promise.all([history.read(), environment.seenHead()]);
  const reportOf = async ({ version = {} }: Run): Promise<Report> =>
    withMaskedAddresses(await fetchReport(environment, version));
  const [pending, drift] = await Promise.all([pendingOf(journal, head, reportOf), driftOf(journal, reportOf)]);

  const attempts = journal.runs.filter(({ kind }) => kind === 'change');
  const applied = attempts.findLast(({ intent, status }) => intent !== 'provision' && status === 'applied');
  const last = attempts.at(-1);
  const isLive = last === runningAttempt(journal) && liveLease(journal, history.now());
  const elsewhere =
    movedOutside(journal, head?.current, history.now()) ||
    journal.runs.findLast(({ kind }) => kind === 'change' || kind === 'outside')?.kind === 'outside';
  return {
    applied: applied ? { ...eventOf(applied), action: applied.intent } : null,
    pending,
    drift,
    ...(last &&
      last.status !== 'applied' && {
        unfinished: { ...eventOf(last), action: last.intent, status: isLive ? 'applying' : 'failed' },
      }),
    ...(elsewhere && { changed_elsewhere: true }),
  };
}

async function pendingOf(
  journal: Journal,
  head: Seen | undefined,
  reportOf: (run: Run) => Promise<Report>,
): Promise<EnvironmentStatus['pending']> {
  const run = pendingPlans(journal).at(-1);
  if (!run) return null;
  const report = await reportOf(run);
  if (statusNow(journal, report, head).kind !== 'pending') return null;
  const { summary } = report;
  return { ...eventOf(run), action: run.intent, has_changes: summary.has_changes, changes: countsText(summary) };
}

async function driftOf(journal: Journal, reportOf: (run: Run) => Promise<Report>): Promise<EnvironmentStatus['drift']> {
  for (const run of journal.runs.filter(({ kind }) => kind === 'preview').reverse()) {
    const { summary } = await reportOf(run);
    // A preview that failed, or that was narrowed, has not looked at every resource.
    if (summary.error !== undefined || summary.scope?.targets.length || summary.scope?.exclude) continue;
    const addresses = addressesOf(summary.drift);
    return { ...eventOf(run), drifted: addresses.length > 0, addresses, outdated: isOutrun(journal, run) };
  }
  return null;
}

function eventOf({ id, time, build, source }: Run): Event {
  return {
    id,
    time,
    by: build.label,
    url: build.url,
    commit: source?.commit ?? null,
    subject: source?.subject ?? null,
  };
}
