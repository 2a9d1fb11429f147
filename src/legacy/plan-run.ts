import { readdirSync } from 'node:fs';
import { join, normalize } from 'node:path';
import pMap from 'p-map';
import { backendId } from '../backends/credentials.ts';
import { idOf, readVersion } from '../concourse/request.ts';
import { fetchReport } from '../environment/fetch.ts';
import { matchesGlob } from '../environment/find.ts';
import { configuredName, type Job } from '../flow/job.ts';
import type { Run } from '../history/journal.ts';
import type { Fingerprint } from '../history/report.ts';
import { pendingPlans } from '../history/transitions.ts';
import { readMap, readText } from '../inputs/documents.ts';
import { inputOf } from '../inputs/files.ts';
import { isMounted, needPath } from '../inputs/paths.ts';
import type { Version } from '../model/version.ts';
import type { Intent, Put } from '../options/put.ts';
import { ORIGIN_FILE, VERSION_FILE } from '../render/get-files.ts';
import { timeText } from '../render/headline.ts';
import { Failure } from '../runtime/failure.ts';
import { digestInput, placeRoot } from '../stages/prepare/mounted-inputs.ts';

/** The plan that a get wrote into `from`. It must be for the environment that this put is configured for, if any. */
export async function fetchedPlan(put: Put, from: string): Promise<Version> {
  needPath(put.dir, from, 'plan', 'directory');
  if (!isMounted(put.dir, join(from, VERSION_FILE))) {
    throw new Failure(`plan: "${from}" has no ${VERSION_FILE}. It must be the directory of a get of this resource.`);
  }
  const version = readVersion(await readMap(put.dir, join(from, VERSION_FILE), 'plan')) ?? {};
  if (!version.plan_id || !version.env_name) {
    const what = version.action ?? (version.destroyed ? 'destroyed environment' : 'state');
    const advice =
      what === 'preview'
        ? 'A preview can never be applied.'
        : 'Fetch a plan, with "passed" naming the job that makes it.';
    throw new Failure(`plan: "${from}" holds a version of a ${what}, not of a plan. ${advice}`);
  }
  const [name, pattern] = [configuredName(put), put.source.envPattern];
  if (name ? name === version.env_name : !pattern || matchesGlob(pattern)(version.env_name)) return version;
  throw new Failure(
    `Plan ${idOf(version)} is for "${version.env_name}", and this put is configured for "${name ?? pattern}".`,
  );
}

/** For `plan_run`: this resource's plan among the inputs, if a get has put one there. */
export async function planAmongInputs(put: Put): Promise<Version | undefined> {
  const { dir } = put;
  const [name, origin] = [configuredName(put), backendId(put.source.backend)];
  const ours = (input: string): boolean =>
    isMounted(dir, join(input, ORIGIN_FILE)) && readText(dir, join(input, ORIGIN_FILE), 'plan_run') === origin;
  const fetched = await pMap(readdirSync(dir).filter(ours), (input) =>
    readMap(dir, join(input, VERSION_FILE), 'plan_run'),
  );
  const plans = fetched
    .map(readVersion)
    .filter((version) => version?.plan_id && version.env_name === (name ?? version.env_name));
  const ids = [...new Set(plans.map((version) => version?.plan_id))];
  if (ids.length > 1) {
    throw new Failure(
      `plan_run: the inputs hold the plans ${ids.join(' and ')}. Add "plan: <input>" in its place to choose.`,
    );
  }
  return plans[0];
}

/** For `plan_run`: the newest pending plan that was made from the very files now mounted. */
export async function planOfMountedFiles(job: Job, intent: Intent | undefined): Promise<Version> {
  const { put, env } = job;
  const pending = pendingPlans(await env.history.current());
  const wanted = pending.filter((plan) => (intent ? plan.intent === intent : plan.intent !== 'destroy'));
  const root =
    put.root && isMounted(put.dir, put.root.path)
      ? placeRoot(job, put.root.path)
      : put.root && normalize(put.root.path);
  const digests = new Map<string, Promise<string>>();
  const isMountedNow = async (made: Fingerprint): Promise<boolean> => {
    if ((root ?? made.root) !== made.root || !isMounted(put.dir, inputOf(made.root))) return false;
    for (const [path, digest] of Object.entries(made.files).filter(([path]) => isMounted(put.dir, inputOf(path)))) {
      const key = `${made.root}\0${path}`;
      digests.set(key, digests.get(key) ?? digestInput(put.dir, path, made.root));
      if (digest !== (await digests.get(key))) return false;
    }
    return true;
  };

  const found = await pMap(
    wanted,
    async ({ version = {} }) => {
      const made = (await fetchReport(env, version)).plan?.fingerprint;
      return made && (await isMountedNow(made)) ? [{ version, variables: made.variables }] : [];
    },
    { concurrency: 4 },
  );
  const matches = found.flat();
  const newest = matches.at(-1);
  if (newest && matches.every(({ variables }) => variables === newest.variables)) return newest.version;
  const why = newest
    ? `the pending plans for "${env.name}" that were made from these files differ in their variables`
    : `no pending ${intent === 'destroy' ? 'destroy ' : ''}plan for "${env.name}" was made from the files now mounted`;
  throw new Failure(
    `plan_run: ${why}. ${pending.length > 0 ? `The pending plans are:\n${pending.map(describe).join('')}` : 'None is pending.\n'}` +
      'Get the plan with "passed", and add "plan: <that get>" to this put in place of plan_run.',
  );
}

function describe({ id, intent, build, time }: Run): string {
  return `  ${id}  ${intent}, by ${build.label} at ${timeText(time)}\n`;
}
