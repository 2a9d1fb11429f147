import { currentBuild } from '../concourse/build.ts';
import { log } from '../concourse/log.ts';
import { type Request, type Response, stepDirectory } from '../concourse/request.ts';
import { stopGracefully } from '../concourse/step.ts';
import { engineVersion } from '../engine/engine-version.ts';
import { findEngine } from '../engine/find.ts';
import { openSite, type Site } from '../environment/environment.ts';
import { namesInUse } from '../environment/find.ts';
import { configuredName, type Job, runJob } from '../flow/job.ts';
import { randomName } from '../inputs/random-name.ts';
import { fetchedPlan, planAmongInputs, planOfMountedFiles } from '../legacy/plan-run.ts';
import type { Version } from '../model/version.ts';
import { type Action, type Put, resolvePut } from '../options/put.ts';
import { Failure } from '../runtime/failure.ts';
import { hasMountedSource } from '../stages/prepare/mounted-inputs.ts';
import { change } from './apply.ts';
import { applyStored } from './apply-stored.ts';
import { discard } from './discard.ts';
import { plan } from './plan.ts';
import { preview } from './preview.ts';
import { retire } from './retire.ts';
import { unlock } from './unlock.ts';

/** Checks what can be checked without the backend, finds the environment, and hands over to the action. */
export async function put(request: Request, givenDir: string | undefined): Promise<Response> {
  const options = resolvePut(stepDirectory(givenDir), request.source, request.params);
  const { action, source, dir, naming } = options;
  const engine =
    action.kind === 'discard' ? undefined : findEngine(source.engine, source.enginePath, source.env.PATH, dir);
  if (['change', 'plan', 'preview'].includes(action.kind)) hasMountedSource(options);
  const build = currentBuild();
  stopGracefully();
  if (action.kind === 'retire') return retire(options, await openSite(source, dir), build, action);

  const fetched = await planOf(options);
  const given = fetched?.env_name ?? configuredName(options);
  if (!given && !naming.random) {
    throw new Failure(
      'No environment is named. Set env_name in source or params, or env_name_file or generate_random_name in params.',
    );
  }
  // Asked this early, the engine answers while the store is being opened.
  if (engine && action.kind === 'stored') engineVersion(engine, source.env).catch(() => {});
  const site = await openSite(source, dir);
  return runJob(options, site, given ?? (await newName(site)), build, (job) => perform(job, action, fetched));
}

async function perform(
  job: Job,
  action: Exclude<Action, { kind: 'retire' }>,
  fetched: Version | undefined,
): Promise<Response> {
  switch (action.kind) {
    case 'change':
      return change(job, action.intent);
    case 'plan':
      return plan(job, action.intent);
    case 'stored':
      return applyStored(job, fetched ?? (await planOfMountedFiles(job, action.intent)), action.intent);
    case 'preview':
      return preview(job, action.failOn);
    case 'discard':
      return discard(job, fetched ?? {});
    case 'unlock':
      return unlock(job, action.lockId);
  }
}

async function planOf(options: Put): Promise<Version | undefined> {
  const { action } = options;
  if (!('from' in action)) return undefined;
  return action.from ? fetchedPlan(options, action.from) : planAmongInputs(options);
}

async function newName(site: Site): Promise<string> {
  const name = randomName((await namesInUse(site)).all);
  log.line(`The new environment is named "${name}".`);
  return name;
}
