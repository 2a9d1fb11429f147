import pMap from 'p-map';
import picomatch from 'picomatch';
import { EncryptedState, type State } from '../model/state.ts';
import { Environment, type Site } from './environment.ts';

/** Every name that has a workspace, a journal or a state in the older resource's storage. */
export async function namesInUse({
  states,
  store,
  oldStorage,
}: Site): Promise<{ all: Set<string>; journalled: Set<string> }> {
  const workspaces = await states.workspaces();
  const [journalled, old = []] = await Promise.all([store.environments(), oldStorage?.environments()]);
  return { all: new Set([...workspaces, ...journalled, ...old]), journalled: new Set(journalled) };
}

export function matchesGlob(glob: string): (name: string) => boolean {
  const matches = picomatch(glob, { dot: true, nonegate: true });
  return (name) => matches(name);
}

/** The names of the environments that match, sorted. */
export async function findEnvironments(site: Site, glob: string): Promise<string[]> {
  const { all, journalled } = await namesInUse(site);
  const isEnvironment = async (name: string): Promise<boolean> => {
    if (!name.endsWith('-plan') || journalled.has(name)) return true;
    return (
      !all.has(name.slice(0, -'-plan'.length)) &&
      !holdsOldPlan(name, await ifReadable(new Environment(site, name).state()))
    );
  };
  const names = [...all].filter(matchesGlob(glob)).sort();
  const real = await pMap(names, isEnvironment, { concurrency: concurrencyOf(site) });
  return names.filter((_, index) => real[index]);
}

/** The older resource parks the plan for `x` in a workspace named `x-plan`. */
export function holdsOldPlan(name: string, state: State | undefined): boolean {
  return name.endsWith('-plan') && state?.outputs.plan_content !== undefined;
}

/** Without the configuration, a state that OpenTofu has encrypted cannot be read. */
export function ifReadable<T>(reading: Promise<T>): Promise<T | undefined> {
  return reading.catch((error) => (error instanceof EncryptedState ? undefined : Promise.reject(error)));
}

/** How many environments to read at a time. Outside S3 each read is an engine process. */
export function concurrencyOf({ source }: Site): number {
  return [source.backend, source.planStore ?? source.backend].every(({ type }) => type === 's3') ? 8 : 4;
}
