import { colour, log, orWarn } from '../concourse/log.ts';
import type { Response } from '../concourse/request.ts';
import type { Workdir } from '../engine/cli.ts';
import { ifReadable } from '../environment/find.ts';
import type { Workplace } from '../environment/working-directory.ts';
import type { Job } from '../flow/job.ts';
import type { Journal } from '../history/journal.ts';
import type { Turn } from '../history/lease.ts';
import { loadReport, saveReport } from '../history/report.ts';
import { addRun, finishChange, forgetEnvironment } from '../history/transitions.ts';
import type { State } from '../model/state.ts';
import { summaryOf } from '../model/summary.ts';
import {
  actionVersion,
  classOf,
  destroyedVersion,
  isPartOf,
  newId,
  stateVersion,
  type Version,
} from '../model/version.ts';
import { countsText } from '../render/headline.ts';
import { metadataOf } from '../render/metadata.ts';
import { newReport } from '../render/report.ts';
import type { Change } from './apply/apply.ts';

/** The last stage: reports a change that succeeded, gives it its version, and ends the turn. */
export async function record(place: Workplace, turn: Turn, change: Change, provisioned: boolean): Promise<Response> {
  const { env } = place.job;
  const { id, intent, effects } = change;
  const [state, journal] = await Promise.all([
    place.state(),
    change.plan || effects.has_changes || provisioned ? undefined : env.history.current(),
  ]);
  if (intent === 'destroy' && !state?.holdsResources) {
    const response = await reportChange(place.job, change, 'destroyed', undefined, destroyedVersion(env.name, id));
    await recordDestroyed(place.job, turn, id, state, response.version, place.workdir);
    return announce(`"${env.name}" is destroyed: ${countsText(effects, true)}.`, response);
  }

  const previous =
    intent === 'apply' &&
    journal &&
    classOf(journal.latest) === 'states' &&
    (await responseOf(place.job, journal, journal.latest));
  if (previous) {
    await turn.finish((now) => finishChange(now, id, state));
    return announce(`"${env.name}" is up to date, so its version stays the same.`, previous);
  }
  const response =
    intent === 'provision'
      ? await reportChange(place.job, change, intent, state, actionVersion(env.name, intent, id))
      : await reportChange(place.job, change, 'state', state, stateVersion(env.name, state, id));
  await turn.finish((now) => finishChange(now, id, state, response.version));
  const result =
    intent === 'provision' ? 'provisioned' : `at serial ${state?.serial ?? 0}: ${countsText(effects, true)}`;
  return announce(`"${env.name}" is ${result}.`, response);
}

/** Stores the report of a change. */
export async function reportChange(
  job: Job,
  change: Change,
  kind: 'state' | 'destroyed' | 'provision',
  state: State | undefined,
  version: Version,
): Promise<Response> {
  const { id, intent, effects, plan, engineVersion } = change;
  const facts = {
    terraform_version: engineVersion,
    changes: countsText(effects, true),
    plan_id: plan?.id,
    plan_build: plan?.url,
  };
  const metadata = metadataOf(facts, state?.outputs);
  await saveReport(
    job.env.history,
    newReport(id, job.build, { summary: summaryOf(kind, job.env.name, effects, intent), state, metadata }),
  );
  return { version, metadata };
}

/** Removes the workspace, but never `default`, and all that was saved to bring the environment back. */
export async function recordDestroyed(
  { env }: Job,
  turn: Turn,
  id: string,
  state: State | undefined,
  version: Version | undefined,
  workdir?: Workdir,
): Promise<void> {
  const removed = await orWarn(`Could not delete the empty workspace "${env.workspace}"`, async () => {
    if (env.workspace === 'default' || !(await env.exists())) return false;
    await (workdir ?? (await env.site.backendDir()).workdir).deleteWorkspace(env.workspace);
    env.site.states.forget(env.workspace);
    return true;
  });
  await turn.finish((journal) => {
    finishChange(journal, id, removed ? undefined : state, version);
    forgetEnvironment(journal);
  });
}

/** Records a run that changes no infrastructure. `change` alters the journal in the same write. */
export async function recordAction(
  job: Job,
  kind: 'discard' | 'unlock',
  facts: Record<string, string>,
  change: (journal: Journal) => void = () => {},
): Promise<Response> {
  const { env, build } = job;
  const content = {
    summary: summaryOf(kind, env.name),
    state: await ifReadable(env.state()),
    metadata: metadataOf(facts),
  };
  const report = newReport(newId(), build, content);
  const { id, time, metadata } = report;
  const version = actionVersion(env.name, kind, id);
  await saveReport(env.history, report);
  await env.history.update((journal) => {
    change(journal);
    addRun(journal, { id, kind, time, build, status: 'recorded', version, objects: ['report'] });
  });
  return { version, metadata };
}

/** What the put that made a version answered. */
export async function responseOf(
  { env }: Job,
  journal: Journal,
  version: Version | undefined,
): Promise<Response | undefined> {
  const run = version && journal.runs.findLast((each) => each.version && isPartOf(each.version, version));
  return run && { version, metadata: (await loadReport(env.history, run.id)).metadata };
}

export function announce(text: string, response: Response): Response {
  log.line(`\n${colour.green(text)}`);
  return response;
}
