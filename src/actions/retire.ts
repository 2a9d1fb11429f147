import pMap from 'p-map';
import { assertWorkspaces } from '../backends/backend.ts';
import { log, table } from '../concourse/log.ts';
import type { Response } from '../concourse/request.ts';
import { Environment } from '../environment/environment.ts';
import { matchesGlob } from '../environment/find.ts';
import { remoteStatesIn } from '../environment/remote-states.ts';
import { assertSameWorkspaces } from '../environment/same-state.ts';
import type { Journal } from '../history/formats/current.ts';
import { liveLease, runningAttempt } from '../history/journal.ts';
import { pendingPlans } from '../history/plan-status.ts';
import { Sweeps } from '../history/sweeps.ts';
import { ifReadable, isEmpty } from '../model/state.ts';
import type { Swept } from '../model/summary.ts';
import type { Retirement } from '../options/actions.ts';
import type { PutSettings } from '../options/put.ts';
import { ageOf, formatDuration } from '../runtime/duration.ts';
import { Failure, messageOf } from '../runtime/failure.ts';
import { interruption } from '../runtime/interrupt.ts';
import { destroy } from './destroy.ts';
import { causeAndRemedy } from './retire/cause.ts';
import { type Reader, readersFirst } from './retire/order.ts';
import { groupOf, readSpared } from './retire/spared.ts';
import { findEnvironments, openSource, runOn } from './shared/environments.ts';

interface Verdict {
  readonly result: Swept['result'];
  readonly why: string;
  /** Whether it keeps the rest of its group, and what it reads, from being retired. */
  readonly holds?: boolean;
}

interface Candidate extends Reader {
  readonly group: string;
  /** When it was first applied. Absent if it never was. */
  readonly created: string | undefined;
  verdict: Verdict | undefined;
}

const SPARED: Verdict = { result: 'remaining', why: 'spared by except_file', holds: true };

/** Destroys the matching environments, each with its own saved inputs: readers first, and otherwise the newest. */
export async function retire(put: PutSettings, rules: Retirement): Promise<Response> {
  assertWorkspaces(put.source.backend, '"action: retire"');
  const isSpared = readSpared(put.dir, rules);
  const backend = await openSource(put.source, put.dir);
  await assertSameWorkspaces(backend, matchesGlob(rules.match));
  const open = (name: string): Environment => new Environment(backend, name, put.source);
  const names = (await findEnvironments(backend, put.source, rules.match)).filter((name) => name !== 'default');
  const found = await pMap(names, (name) => examine(open(name), rules), { concurrency: backend.concurrency });
  const candidates = readersFirst(found.flat().sort((a, b) => (b.created ?? '').localeCompare(a.created ?? '')));
  for (const candidate of candidates) if (isSpared(candidate.name)) candidate.verdict = SPARED;
  for (const candidate of candidates.filter(({ verdict }) => verdict)) holdBack(candidate, candidates, rules);

  for (const candidate of candidates) {
    if (candidate.verdict) continue;
    const why = candidate.created ? '' : 'only ever planned';
    if (interruption.aborted) candidate.verdict = { result: 'remaining', why: 'the step was aborted' };
    else if (rules.dryRun) candidate.verdict = { result: 'would retire', why };
    else candidate.verdict = (await retireOne(put, open(candidate.name), rules)) ?? { result: 'retired', why };
    holdBack(candidate, candidates, rules);
  }

  const results = candidates.flatMap(({ name, verdict }) => (verdict ? { name, ...verdict } : []));
  const rows = results.map(({ name, result, why }) => [name, result, why]);
  log.heading(rules.dryRun ? 'Dry run: nothing was destroyed' : 'Result');
  log.line(
    rows.length > 0 ? table([['ENVIRONMENT', 'RESULT', 'WHY'], ...rows]) : `No environment matches "${rules.match}".`,
  );
  const failed = results.filter(({ result }) => result === 'failed').map(({ name }) => name);
  if (failed.length > 0) throw new Failure(`Could not retire ${failed.join(', ')}.`);
  const swept = results.map(({ name, result }) => ({ name, result }));
  const id = await new Sweeps(backend.store, put.source).save(swept, put.build);
  return { version: { action: 'retire', run_id: id }, metadata: [] };
}

/** What stays keeps its group and what it reads, and those keep theirs. */
function holdBack(holder: Candidate, candidates: readonly Candidate[], rules: Retirement): void {
  if (!holder.verdict?.holds) return;
  // Without groups we may not know all that depends on each other, so a failure stops them all.
  const stopsAll = !rules.groupBy && holder.verdict.result === 'failed';
  const held = candidates.filter(
    ({ name, group, verdict }) => !verdict && (stopsAll || group === holder.group || holder.reads.includes(name)),
  );
  for (const each of held) {
    const because = holder.reads.includes(each.name) ? ', which reads it' : '';
    each.verdict = { result: 'remaining', why: `held back by ${holder.name}${because}`, holds: true };
  }
  for (const each of held) holdBack(each, candidates, rules);
}

/** An environment that is already destroyed is no candidate. */
async function examine(env: Environment, rules: Retirement): Promise<Candidate[]> {
  const { name, history, backend } = env;
  const journal = await history.read();
  const created = journal.created_at;
  const busy = liveLease(journal, history.now()) !== undefined;
  if (!created && journal.last_change && !busy && !(await env.exists())) return [];
  const candidate = { name, group: groupOf(name, rules), created, reads: [...(journal.reads ?? [])] };
  try {
    // The journal knows nothing of an apply that failed, or that an earlier release or a person made.
    candidate.reads.push(...remoteStatesIn(await ifReadable(env.state()), backend.settings));
  } catch (error) {
    return [{ ...candidate, verdict: { result: 'failed', why: await causeAndRemedy(error, env), holds: true } }];
  }
  if (created) return [{ ...candidate, verdict: inUse(journal, rules, history.now()) }];

  const empty = await ifReadable(env.head().then(isEmpty));
  const isPlanned = journal.runs.some(({ kind }) => kind === 'plan');
  if (empty && !busy && isPlanned && (pendingPlans(journal).length > 0 || (await env.exists()))) {
    return [{ ...candidate, verdict: inUse(journal, rules, history.now()) }];
  }
  return [
    { ...candidate, verdict: { result: 'skipped', why: 'never applied by this resource', holds: !empty || busy } },
  ];
}

function inUse(journal: Journal, { idleFor }: Retirement, now: number, ownLease?: string): Verdict | undefined {
  if (idleFor === undefined) return undefined;
  const lease = liveLease(journal, now, ownLease);
  if (lease) return { result: 'remaining', why: `in use by ${lease.build.label}`, holds: true };
  // `last_apply_at` does not yet count an apply that was killed.
  const applied = runningAttempt(journal)?.time ?? journal.last_apply_at;
  const planned = journal.runs.findLast(({ kind }) => kind === 'plan')?.time;
  const idle = ageOf(applied ?? planned ?? new Date(0).toISOString());
  if (idle >= idleFor) return undefined;
  const why = `in use: last ${applied ? 'apply' : 'plan'} ${formatDuration(idle)} ago`;
  return { result: 'remaining', why, holds: true };
}

/** Resolves to a verdict only if the environment is still there. */
async function retireOne(
  settings: PutSettings,
  environment: Environment,
  rules: Retirement,
): Promise<Verdict | undefined> {
  log.heading(`Retiring "${environment.name}"`);
  try {
    return await runOn(settings, environment, (put) =>
      environment.withLease(put, async (lease) => {
        const busy = inUse(await environment.history.current(), rules, environment.history.now(), lease.id);
        if (busy) return busy;
        const { version } = await destroy(undefined, put, lease);
        if (!version.destroyed) throw new Failure('Resources remain after the destroy.');
        return undefined;
      }),
    );
  } catch (error) {
    log.error(messageOf(error));
    return { result: 'failed', why: await causeAndRemedy(error, environment), holds: true };
  }
}
