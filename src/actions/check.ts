import pMap from 'p-map';
import { resolveBackends } from '../backends/backend.ts';
import type { DatedHead } from '../backends/store.ts';
import { type Request, readVersion } from '../concourse/request.ts';
import { Environment } from '../environment/environment.ts';
import { type Reading, Unchanged } from '../environment/unchanged.ts';
import type { Journal } from '../history/formats/current.ts';
import { movedOutside } from '../history/journal.ts';
import { holdsOldPlan } from '../legacy/old-plans.ts';
import { withOlderOptions } from '../legacy/older-options.ts';
import { ifReadable } from '../model/state.ts';
import type { Version } from '../model/version.ts';
import { resolveSource } from '../options/source.ts';
import { keepHeapSmall } from '../runtime/heap.ts';
import { type Event, eventsWithOutsideChange, recordedEvents, versionsToReport } from './check-events.ts';
import { findEnvironments, openSource } from './shared/environments.ts';

/** Reads the journal and the state of each environment that the source follows, and replays them as versions. */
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
      ? unchanged.or(env, () => readEvents(env, { withStates }))
      : (await readEvents(env, { withStates })).result;
  };
  const found = await pMap(names, read, { concurrency: backend.concurrency });
  unchanged?.save();
  return versionsToReport(found, { given, began, track: source.track, envPattern: source.envPattern });
}

async function readEvents(env: Environment, { withStates }: { withStates: boolean }): Promise<Reading<Event[]>> {
  const journal = await env.history.read();
  await env.assertOwnJournal();
  const head = withStates ? await ifReadable(env.head()) : undefined;
  return { result: await eventsOf(env, journal, head), head };
}

async function eventsOf(env: Environment, journal: Journal, head: DatedHead | undefined): Promise<Event[]> {
  const events = recordedEvents(journal);
  if (!movedOutside(journal, head, env.history.now())) return events;
  // A put may have started, or even finished, since the journal was read.
  if ((await env.history.read()).writes.at(-1) !== journal.writes.at(-1)) return events;
  if (await holdsOldPlan(env)) return events;
  return eventsWithOutsideChange(journal, env.name, head);
}
