import pMap from 'p-map';
import { assertWorkspaces } from '../backends/backend.ts';
import { log, table } from '../concourse/log.ts';
import type { Response } from '../concourse/request.ts';
import { Environment } from '../environment/environment.ts';
import { matchesGlob } from '../environment/find.ts';
import { assertSameWorkspaces } from '../environment/same-state.ts';
import type { Journal } from '../history/formats/current.ts';
import { liveLease, runningAttempt } from '../history/journal.ts';
import { ifReadable, isEmpty } from '../model/state.ts';
import { newId } from '../model/version.ts';
import type { Retirement } from '../options/actions.ts';
import type { PutSettings } from '../options/put.ts';
import { ageOf, formatDuration } from '../runtime/duration.ts';
import { Failure, messageOf } from '../runtime/failure.ts';
import { interruption } from '../runtime/interrupt.ts';
import { destroy } from './destroy.ts';
import { findEnvironments, openSource, runOn } from './shared/environments.ts';

interface Verdict {
  readonly result: 'retired' | 'would retire' | 'failed' | 'skipped' | 'remaining';
  readonly why: string;
  /** Whether it keeps the rest of its group from being retired. */
  readonly holds?: boolean;
}

interface Candidate {
  readonly name: string;
  readonly group: string;
  readonly created: string;
  verdict: Verdict | undefined;
}

/** Destroys the matching environments, newest first, each with its own saved inputs. */
export async function retire(put: PutSettings, rules: Retirement): Promise<Response> {
  assertWorkspaces(put.source.backend, '"action: retire"');
  const backend = await openSource(put.source, put.dir);
  await assertSameWorkspaces(backend, matchesGlob(rules.match));
  const open = (name: string): Environment => new Environment(backend, name, put.source);
  const names = (await findEnvironments(backend, put.source, rules.match)).filter((name) => name !== 'default');
  const found = await pMap(names, (name) => examine(open(name), rules), { concurrency: backend.concurrency });
  const candidates = found.flat().sort((a, b) => b.created.localeCompare(a.created));

  for (const candidate of candidates.filter(({ verdict }) => !verdict)) {
    // Without groups nothing says which environments depend on each other, so a failure stops them all.
    const holder = candidates.find(
      ({ group, verdict }) =>
        verdict?.holds && (group === candidate.group || (!rules.groupBy && verdict.result === 'failed')),
    );
    if (holder) candidate.verdict = { result: 'remaining', why: `held back by ${holder.name}` };
    else if (interruption.aborted) candidate.verdict = { result: 'remaining', why: 'the step was aborted' };
    else if (rules.dryRun) candidate.verdict = { result: 'would retire', why: '' };
    else candidate.verdict = await retireOne(put, open(candidate.name), rules);
  }

  const rows = candidates.map(({ name, verdict }) => [name, verdict?.result ?? '', verdict?.why ?? '']);
  log.heading(rules.dryRun ? 'Dry run: nothing was destroyed' : 'Result');
  log.line(
    rows.length > 0 ? table([['ENVIRONMENT', 'RESULT', 'WHY'], ...rows]) : `No environment matches "${rules.match}".`,
  );
  const failed = candidates.filter(({ verdict }) => verdict?.result === 'failed').map(({ name }) => name);
  if (failed.length > 0) throw new Failure(`Could not retire ${failed.join(', ')}.`);
  return { version: { action: 'retire', run_id: newId() }, metadata: [] };
}

/** An environment that is already destroyed is no candidate. */
async function examine(env: Environment, rules: Retirement): Promise<Candidate[]> {
  const journal = await env.history.read();
  const { name } = env;
  const group = rules.groupBy?.exec(name)?.[0] || `\0${name}`;
  const candidate = { name, group, created: journal.created_at ?? '' };
  if (journal.created_at) return [{ ...candidate, verdict: inUse(journal, rules, env.history.now()) }];
  const busy = liveLease(journal, env.history.now()) !== undefined;
  if (journal.last_change && !busy && !(await env.exists())) return [];
  const empty = await ifReadable(env.head().then(isEmpty));
  return [
    {
      ...candidate,
      verdict: {
        result: 'skipped',
        why: 'never applied by this resource',
        holds: !empty || busy,
      },
    },
  ];
}

function inUse(journal: Journal, { idleFor }: Retirement, now: number, ownLease?: string): Verdict | undefined {
  if (idleFor === undefined) return undefined;
  const lease = liveLease(journal, now, ownLease);
  if (lease) return { result: 'remaining', why: `in use by ${lease.build.label}`, holds: true };
  // `last_apply_at` does not yet count an apply that was killed.
  const idle = ageOf(runningAttempt(journal)?.time ?? journal.last_apply_at ?? new Date(0).toISOString());
  return idle < idleFor
    ? { result: 'remaining', why: `in use: last apply ${formatDuration(idle)} ago`, holds: true }
    : undefined;
}

async function retireOne(settings: PutSettings, environment: Environment, rules: Retirement): Promise<Verdict> {
  log.heading(`Retiring "${environment.name}"`);
  try {
    return await runOn(settings, environment, (put) =>
      environment.withLease(put, async (lease): Promise<Verdict> => {
        const busy = inUse(await environment.history.current(), rules, environment.history.now(), lease.id);
        if (busy) return busy;
        const { version } = await destroy(undefined, put, lease);
        if (!version.destroyed) throw new Failure('Resources remain after the destroy.');
        return { result: 'retired', why: '' };
      }),
    );
  } catch (error) {
    log.error(messageOf(error));
    return { result: 'failed', why: messageOf(error).split('\n')[0] ?? '', holds: true };
  }
}
