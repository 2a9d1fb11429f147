import { holds, same } from './history.ts';

/**
 * Chooses a version for each get of a job, or answers undefined if there is no such set. In the answer, `inputs` maps
 * each get's name to `{resource, version}`, and `upstream` maps each `passed` job to the build that was used.
 */
export function chooseInputs(server, job) {
  const inputs = {};
  for (const get of job.gets.filter(({ passed }) => passed.length === 0)) {
    const version = fromHistory(server, job, get);
    if (!version) return undefined;
    inputs[get.name] = { resource: get.resource, version };
  }
  const passedJobs = [...new Set(job.gets.flatMap(({ passed }) => passed))];
  return fromBuilds(server, job, passedJobs, { inputs, upstream: {} });
}

/** A version that the get itself names wins over the resource's pin. */
const pinOf = (get, resource) => (typeof get.version === 'object' ? get.version : resource.pinned);

function fromHistory(server, job, get) {
  const resource = server.resource(get.resource);
  const { history, isEnabled } = resource;
  const pin = pinOf(get, resource);
  if (pin) return history.matching(pin);
  const latest = history.versions.findLast(isEnabled);
  if (get.version !== 'every') return latest;

  const used = server
    .buildsOf(job.name)
    .flatMap(({ inputs }) => Object.values(inputs))
    .filter((input) => input.resource === get.resource)
    .map(({ version }) => version);
  const last = history.versions.findLastIndex((version) => holds(used, version));
  return last < 0 ? latest : (history.versions.slice(last + 1).find(isEnabled) ?? latest);
}

/** Finds one build of each `passed` job, such that all of them agree. It backs up to an older build where they do not. */
function fromBuilds(server, job, [passedJob, ...others], chosen) {
  if (!passedJob) return chosen;
  const gets = job.gets.filter(({ passed }) => passed.includes(passedJob));
  for (const build of candidates(server, job, passedJob, gets)) {
    const offers = gets.map((get) => [
      get.name,
      { resource: get.resource, version: offerOf(build, get, server.resource(get.resource), chosen.inputs[get.name]) },
    ]);
    if (!offers.every(([, { version }]) => version)) continue;
    const found = fromBuilds(server, job, others, {
      inputs: { ...chosen.inputs, ...Object.fromEntries(offers) },
      upstream: { ...chosen.upstream, [passedJob]: build },
    });
    if (found) return found;
  }
  return undefined;
}

/** Successful builds, newest first, with a rerun just above its original. `version: every` starts at the oldest unused. */
function candidates(server, job, passedJob, gets) {
  const ranked = server
    .buildsOf(passedJob)
    .filter(({ succeeded }) => succeeded)
    .sort((a, b) => b.original.id - a.original.id || b.id - a.id);
  if (!gets.some(({ version }) => version === 'every')) return ranked;
  const previous = server.buildsOf(job.name).findLast((build) => build.original === build && build.upstream[passedJob]);
  const lastUsed = ranked.indexOf(previous?.upstream[passedJob]);
  return lastUsed < 0 ? ranked : [...ranked.slice(0, lastUsed).reverse(), ...ranked.slice(lastUsed)];
}

/** The one version that a build hands to a get: of its puts and then its gets, the first that may be used. */
function offerOf(build, get, resource, alreadyChosen) {
  const listed = [...build.outputs, ...Object.values(build.inputs)]
    .filter((entry) => entry.resource === get.resource)
    .map(({ version }) => version);
  if (alreadyChosen) return same(listed[0], alreadyChosen.version) ? listed[0] : undefined;
  const pin = pinOf(get, resource);
  const fits = (version) => resource.isEnabled(version) && (!pin || same(version, resource.history.matching(pin)));
  const first = listed.find(fits);
  return first && resource.history.has(first) ? first : undefined;
}
