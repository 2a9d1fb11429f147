import pMap from 'p-map';
import { type Request, readVersion } from '../concourse/request.ts';
import { Environment, openSite } from '../environment/environment.ts';
import { concurrencyOf, findEnvironments, holdsOldPlan, ifReadable } from '../environment/find.ts';
import { movedOutside } from '../history/transitions.ts';
import { classOf, isPartOf, stateVersion, type Version } from '../model/version.ts';
import { resolveSource } from '../options/source.ts';
import { keepHeapSmall } from '../runtime/heap.ts';

interface Event {
  readonly version: Version;
  readonly time: string;
  /** A change to the state that no put has recorded yet. */
  readonly unrecorded?: boolean;
}

/** Replays the journals from the given version, oldest first. */
export async function check(request: Request): Promise<Version[]> {
  const source = resolveSource(request.source);
  const given = readVersion(request.version);
  const single = source.envName ?? given?.env_name;
  if (!source.envPattern && !single) return [];

  const began = new Date().toISOString();
  const site = await openSite(source);
  const names = source.envPattern ? await findEnvironments(site, source.envPattern) : [String(single)];
  if (names.length > 100) await keepHeapSmall();
  const read = (name: string): Promise<Event[]> => eventsOf(new Environment(site, name), source.track !== 'plans');
  const found = (await pMap(names, read, { concurrency: concurrencyOf(site) })).flat();
  // Journals are read one after another. A run from meanwhile waits for the next check, lest that start past an unseen one.
  const events = found.filter(({ time, unrecorded }) => names.length === 1 || unrecorded || time <= began);
  events.sort((a, b) => Number(a.time > b.time) - Number(a.time < b.time));

  const start = given ? events.findIndex(({ version }) => isPartOf(given, version)) : 0;
  // Most backends do not tell when a state changed, so another environment's change may sort before the given version.
  const due = events.filter(({ unrecorded }, index) => index >= start || unrecorded).map(({ version }) => version);
  return due.filter((version) => version.action !== 'preview' && [classOf(version), 'all'].includes(source.track));
}

async function eventsOf(env: Environment, withStates: boolean): Promise<Event[]> {
  const journal = await env.history.read();
  // The journal's order is the true one, whatever the clocks of the workers said.
  let latest = '';
  const events = journal.runs.flatMap(({ version, time }): Event[] => {
    latest = time > latest ? time : latest;
    return version ? [{ version, time: latest }] : [];
  });

  const head = withStates ? await ifReadable(env.head()) : undefined;
  if (!movedOutside(journal, head)) return events;
  // A put may have started, or even finished, since the journal was read.
  if ((await env.history.read()).writes.at(-1) !== journal.writes.at(-1)) return events;
  const suspect = env.name.endsWith('-plan') && journal.runs.length === 0;
  if (suspect && holdsOldPlan(env.name, await ifReadable(env.state()))) return events;
  const time = head?.modified && head.modified > latest ? head.modified : latest;
  return [...events, { version: stateVersion(env.name, head), time, unrecorded: true }];
}
