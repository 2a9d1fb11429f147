import pMap from 'p-map';
import { resolveBackends } from '../backends/backend.ts';
import type { DatedHead } from '../backends/store.ts';
import { type Request, readVersion } from '../concourse/request.ts';
import { Environment } from '../environment/environment.ts';
import { type Reading, Unchanged } from '../environment/unchanged.ts';
import type { Journal } from '../history/formats/current.ts';
import { movedOutside } from '../history/journal.ts';
import { pendingPlans } from '../history/plan-status.ts';
import { holdsOldPlan } from '../legacy/old-plans.ts';
import { withOlderOptions } from '../legacy/older-options.ts';
import { ifReadable } from '../model/state.ts';
import { classOf, isPartOf, stateVersion, type Version } from '../model/version.ts';
import { resolveSource } from '../options/source.ts';
import { keepHeapSmall } from '../runtime/heap.ts';
import { findEnvironments, openSource } from './shared/environments.ts';

interface Event {
  readonly version: Version;
  readonly time: string;
  /** Whether it is its environment's newest state, or a pending plan. */
  readonly current: boolean;
  /** A change to the state that no put has recorded yet. */
  readonly unrecorded?: boolean;
}

/**
 * Replays the journals, oldest first. That includes versions before the given one: when a changed secret has wiped
 * Concourse's history and a put comes before the next check, the given version is the only one that Concourse has.
 */
export async function check(request: Request): Promise<Version[]> {
  const source = resolveSource(withOlderOptions(request).source);
  const given = readVersion(request.version);
  const single = source.envName ?? given?.env_name;
  resolveBackends(source);
  if (!source.envPattern && !single) return [];

  const began = new Date().toISOString();
  const backend = await openSource(source);
  if (source.envPattern) await keepHeapSmall();
  const names = source.envPattern ? await findEnvironments(backend, source, source.envPattern) : [String(single)];
  const withStates = source.track !== 'plans';
  const unchanged = source.envPattern ? new Unchanged<Event[]>(source, withStates) : undefined;
  const read = async (name: string): Promise<Event[]> => {
    const env = new Environment(backend, name, source);
    return unchanged
      ? unchanged.or(env, () => readEvents(env, withStates))
      : (await readEvents(env, withStates)).result;
  };
  const found = (await pMap(names, read, { concurrency: backend.concurrency })).flat();
  unchanged?.save();
  // Skip runs newer than the start of this check. Otherwise the next check could begin after a run that we never reported.
  const events = found.filter(({ time, unrecorded }) => names.length === 1 || unrecorded || time <= began);
  events.sort((a, b) => Number(a.time > b.time) - Number(a.time < b.time));

  const start = given ? events.findIndex(({ version }) => isPartOf(given, version)) : 0;
  // With many environments, the older versions are only those that a job may still want. An unrecorded change is always
  // among them, because most backends do not tell its time.
  const due = events
    .filter(({ current }, index) => index >= start || current || !source.envPattern)
    .map(({ version }) => version);
  return due.filter((version) => version.action !== 'preview' && [classOf(version), 'all'].includes(source.track));
}

async function readEvents(env: Environment, withStates: boolean): Promise<Reading<Event[]>> {
  const journal = await env.history.read();
  const head = withStates ? await ifReadable(env.head()) : undefined;
  return { result: await eventsOf(env, journal, head), head };
}

async function eventsOf(env: Environment, journal: Journal, head: DatedHead | undefined): Promise<Event[]> {
  // Keep the journal's order even if the workers' clocks disagree: no run gets an earlier time than the one before it.
  let latest = '';
  const newestState = journal.runs.findLast(({ version }) => version?.serial !== undefined || version?.destroyed);
  const current = new Set([newestState, ...pendingPlans(journal)]);
  const events = journal.runs.flatMap((run): Event[] => {
    const { version, time } = run;
    latest = time > latest ? time : latest;
    return version ? [{ version, time: latest, current: current.has(run) }] : [];
  });

  if (!movedOutside(journal, head, env.history.now())) return events;
  // A put may have started, or even finished, since the journal was read.
  if ((await env.history.read()).writes.at(-1) !== journal.writes.at(-1)) return events;
  if (await holdsOldPlan(env)) return events;
  const time = head?.modified && head.modified > latest ? head.modified : latest;
  // The change makes the pending plans stale, and is now the newest state.
  const older = events.map((event) => ({ ...event, current: false }));
  return [...older, { version: stateVersion(env.name, head), time, current: true, unrecorded: true }];
}
