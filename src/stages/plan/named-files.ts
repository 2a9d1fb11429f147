import { pathsNamed } from '../../config/glob.ts';
import { automaticFiles } from '../../config/root-module.ts';
import { digestFiles, type Entry, listFiles, listText, only, type Selection, sizeOf } from '../../inputs/files.ts';
import {
  ANY_CONTENT,
  directoryEntry,
  identityOf,
  isBesideModules,
  isGit,
  listUnstored,
} from '../../inputs/left-out.ts';
import { inputOf, isInside, isMounted, spellingsOf } from '../../inputs/paths.ts';
import { type PlanJson, variablesIn } from '../../model/plan-json.ts';
import { isDirectory } from '../../runtime/files.ts';
import { filterMap, jsonIn, mapValues } from '../../runtime/json.ts';
import { groupBy } from '../../runtime/maps.ts';

// What becomes of the files that the configuration names, and of those that are left out of a bundle.

import { dirname, join } from 'node:path';
import { log } from '../../concourse/log.ts';
import { collectModulePaths } from '../../config/module-paths.ts';
import { type NamedPath, PathCollector } from '../../config/named-paths.ts';
import type { Surroundings } from '../../history/formats/current.ts';
import { effective } from '../../inputs/saved-variables.ts';
import { withoutKeys } from '../../model/address.ts';
import { taskFiles } from '../../provision/tasks/resolve.ts';
import type { Checkout } from '../prepare/checkout.ts';

/** `init` makes these anew, and the second holds the backend's credentials. */
const MADE_BY_INIT = /(^|\/)\.terraform\/(providers(\/|$)|terraform\.tfstate$|environment$)/;

/** What is stored in any case, and how many bytes more fit. */
export interface Base {
  readonly selection: Selection;
  readonly entries: readonly Entry[];
  readonly room: number;
  /** Variables files that give an ephemeral variable. They are never stored, whatever reads them. */
  readonly ephemeral: readonly string[];
}

/** Finds the files to store beside `base`, and describes those that a later put has to mount, or must not see. */
export async function addNamedFiles(
  checkout: Checkout,
  base: Base,
  plan: PlanJson | undefined,
): Promise<{ entries: Entry[]; surroundings: Surroundings }> {
  const { dir, provisioning } = checkout;
  const stored = new Set(base.entries.map(({ path }) => path));
  const all = namedPaths(checkout, plan);
  const named = all.filter((each) => !isTooVague(each, checkout, stored));
  // What `bundle: input` would have stored without being asked. Of that, `bundle: modules` leaves out only what nothing names.
  const spared = sparedFiles(dir, base.selection, stored);
  const vague = all.filter((each) => isTooVague(each, checkout, stored) && spared.size > 0);
  const groups = groupBy([...named, ...vague], ({ path, pattern, use, signsIn }) =>
    JSON.stringify([path, pattern, use, !signsIn]),
  );
  const wanted = [...groups.values()].map((readers) => {
    const [first] = readers as [NamedPath];
    const isVague = isTooVague(first, checkout, stored);
    const found = isVague
      ? [...spared.values()].filter(({ path }) => first.path === '.' || path.startsWith(`${first.path}/`))
      : filesOf(first, dir, base.selection);
    const files = found.filter(({ path }) => !stored.has(path) && !MADE_BY_INIT.test(path));
    return { ...first, readers, files, isVague };
  });

  const added = new Map<string, Entry>();
  let { room } = base;
  for (const { files, signsIn } of wanted.toSorted((a, b) => sizeOf(a.files) - sizeOf(b.files))) {
    const more = files
      .filter((file) => !added.has(file.path) && !base.ephemeral.includes(file.path) && !isGit(file))
      .filter(({ path }) => !signsIn || spared.has(path));
    if (sizeOf(more) > room) continue;
    room -= sizeOf(more);
    for (const file of more) added.set(file.path, file);
  }

  const isLeftOut = ({ path }: Pick<Entry, 'path'>): boolean => !stored.has(path) && !added.has(path);
  const unstored = wanted.map((each) => ({ ...each, files: each.files.filter(isLeftOut) }));
  const renewed = [...base.ephemeral, ...automaticEphemeralFiles(checkout).filter((path) => isLeftOut({ path }))];
  const leftOut = new Map(renewed.map((path) => [path, ANY_CONTENT]));
  for (const { path } of unstored.flatMap(({ files, signsIn }) => (signsIn ? files : [])))
    leftOut.set(path, ANY_CONTENT);
  const directories = base.entries.filter(({ directory }) => directory).map(({ path }) => path);
  const roots = base.selection.roots.filter((path) => isMounted(dir, path));
  const unnamed = listUnstored(dir, [...new Set([...roots, ...directories])], stored).filter(
    (file) => isLeftOut(file) && !leftOut.has(file.path),
  );
  const isBeside = (file: Entry): boolean => isBesideModules(base.selection, file);
  const pinned = [
    ...unnamed.filter((file) => !isBeside(file)),
    ...unstored.flatMap(({ files, signsIn }) => (signsIn ? [] : files)),
  ];
  for (const file of new Map(pinned.map((each) => [each.path, each])).values()) {
    leftOut.set(file.path, await identityOf(dir, file));
  }

  const rest = unnamed.filter((file) => isBeside(file) && !leftOut.has(file.path));

  const absent = named.filter((each) => isInAbsentInput(each, named, dir));
  const needed = (runs: (reader: NamedPath) => boolean): string[] => [
    ...new Set([
      ...unstored.flatMap(({ readers, files }) => (readers.some(runs) ? files : [])).map(({ path }) => path),
      ...absent.filter(runs).map(({ path }) => path),
    ]),
  ];
  const provisions = ({ when, signsIn }: NamedPath): boolean => (when ? when === 'create' : Boolean(signsIn));
  const runsIn = runsInPlan(plan);
  const surroundings: Surroundings = {
    watched: wanted
      .filter((each) => !each.isVague && isWatched(each, dir))
      .map(({ path, pattern }) => ({ path, pattern })),
    left_out: Object.fromEntries(leftOut),
    rest: base.selection.modules && (await digestFiles(dir, rest)),
    needed: {
      apply: needed((reader) => runsIn(reader) || (provisioning.reprovision.length > 0 && provisions(reader))),
      destroy: needed(({ when, signsIn, address }) => (when ? when === 'destroy' : Boolean(signsIn) && !address)),
      provision: needed(provisions),
    },
  };
  const files = [...added.values()].filter(({ directory }) => !directory).map(({ path }) => path);
  if (files.length > 0) log.line(`Also stored, because the configuration names them: ${listText(files)}.`);
  warnOfAbsentInputs(named.filter(runsIn), dir);
  return { entries: [...added.values()], surroundings };
}

function sparedFiles(dir: string, selection: Selection, stored: ReadonlySet<string>): Map<string, Entry> {
  const whole = selection.modules ? listFiles(dir, { ...selection, modules: undefined }) : [];
  return new Map(whole.filter(({ path }) => !stored.has(path)).map((entry) => [entry.path, entry]));
}

function namedPaths({ dir, configuration, workdir, provisioning }: Checkout, plan: PlanJson | undefined): NamedPath[] {
  const paths = new PathCollector(dir);
  if (configuration && workdir) {
    const { module } = configuration;
    const given = mapValues(
      Object.fromEntries(effective(configuration.variables, module)),
      ({ text }) => jsonIn(text) ?? text,
    );
    const variables = filterMap(plan ? variablesIn(plan) : given, (name) => !module.ephemeral.has(name));
    const { dir: root, engine, workspace } = workdir;
    collectModulePaths({ root, engine, workspace, variables, resources: plan?.resource_changes }, paths);
  }
  for (const { path } of taskFiles(provisioning.tasks)) paths.add(path, dir, 'content', {});
  for (const { steps, env = {} } of provisioning.tasks) {
    const variables = new Map(Object.entries(mapValues(env, String)));
    for (const command of steps.flatMap(({ local = [] }) => local)) paths.addCommand(command, dir, {}, variables);
  }
  return paths.paths();
}

/** The variables files that the engine finds by itself, if they give an ephemeral variable, which may change at any time. */
function automaticEphemeralFiles({ dir, configuration }: Checkout): string[] {
  if (!configuration) return [];
  const { root, module } = configuration;
  if (![...module.ephemeral].some((name) => module.autoVariables.has(name))) return [];
  return automaticFiles(join(dir, root)).map((name) => join(root, name));
}

/** A directory that is stored anyway, such as `path.module`, is no reason to store what is ignored in it. */
function isTooVague(
  { path, pattern, use }: NamedPath,
  { dir, configuration }: Checkout,
  stored: ReadonlySet<string>,
): boolean {
  const holdsRoot = path === '.' || (configuration !== undefined && isInside(path, configuration.root));
  if (use === 'attribute') return holdsRoot;
  if (use !== 'mention') return false;
  return pattern === undefined
    ? holdsRoot || spellingsOf(dir, path).every((each) => stored.has(each))
    : holdsRoot && /^[*/]+$/.test(pattern);
}

/** The entries that a named path stands for. A variables file counts only if it is surely read. */
function filesOf({ path, pattern, use, signsIn }: NamedPath, dir: string, { excluded }: Selection): Entry[] {
  const directory = (at: string): Entry[] =>
    at !== '.' && isDirectory(join(dir, at)) && spellingsOf(dir, at).length === 1 ? [directoryEntry(at)] : [];
  if (isGit({ path })) return directory(path);
  if (use === 'git') return directory(join(inputOf(path), '.git'));
  // The apply may make the file, and then needs the directory for it.
  if (use === 'output' || !isMounted(dir, path)) return signsIn ? [] : directory(dirname(path));
  if (pattern === undefined && !isDirectory(join(dir, path))) return listFiles(dir, only(path));
  if (pattern === undefined && use === 'function') return [];
  const files = listFiles(dir, { ...only(), extras: pathsNamed(dir, path, pattern) });
  return use === 'mention' ? files.filter((file) => !excluded.includes(file.path)) : files;
}

/** Whether a file that turns up here later is one that the plan did not have. A command may expect one from the apply job. */
function isWatched({ path, use, signsIn }: NamedPath, dir: string): boolean {
  if (signsIn || use === 'output' || use === 'git') return false;
  return use === 'function' || isMounted(dir, path);
}

/** A provisioner's file in an input that this put lacks, and that nothing in the configuration could make. */
function isInAbsentInput({ path, use }: NamedPath, all: readonly NamedPath[], dir: string): boolean {
  const input = inputOf(path);
  if (use !== 'content' || isMounted(dir, input)) return false;
  return all.every((other) => other.use === 'content' || inputOf(other.path) !== input);
}

/** A command may make such a file itself, or find it in the apply job, so this is no refusal. */
function warnOfAbsentInputs(named: readonly NamedPath[], dir: string): void {
  const absent = named.filter(
    ({ path, when, use }) => when && use !== 'output' && path.includes('/') && !isMounted(dir, inputOf(path)),
  );
  if (absent.length === 0) return;
  log.warn(
    `Provisioners name ${listText([...new Set(absent.map(({ path }) => path))])}, in no input of this step. ` +
      'To store such a file with the plan, name it in "include".',
  );
}

/** Tells whether the apply of this plan comes to what names a path. */
function runsInPlan(plan: PlanJson | undefined): (reader: NamedPath) => boolean {
  const actions = new Set(
    plan?.resource_changes?.flatMap(({ address, change }) =>
      change.actions.map((action) => `${action} ${withoutKeys(address)}`),
    ),
  );
  return ({ address, when }) => {
    const moments = when ? [when === 'create' ? 'create' : 'delete'] : ['create', 'update', 'read'];
    return address === undefined || moments.some((action) => actions.has(`${action} ${address}`));
  };
}
