// Describes what the put had and did not store, so that a later put can tell what has changed, and what it lacks.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { log } from '../../concourse/log.ts';
import type { NamedPath } from '../../config/paths/list.ts';
import type { UnstoredFiles } from '../../history/formats/current.ts';
import { type Entry, listText } from '../../inputs/files.ts';
import { inputOf, isMounted, pathAndParents, withinAny } from '../../inputs/paths.ts';
import { digestsOf, listInputs } from '../../inputs/unstored.ts';
import { withoutKeys } from '../../model/address.ts';
import { TOOLS_MARKER } from '../../model/engine.ts';
import type { PlanJson } from '../../model/plan-json.ts';
import { programPaths } from '../prepare/option-paths.ts';
import type { Prepared } from '../prepare/prepare.ts';
import { automaticEphemeralFiles } from '../prepare/variable-files.ts';
import type { NamedFiles } from './named-files.ts';

export interface Packed {
  readonly stored: readonly Entry[];
  readonly named: readonly NamedPath[];
  readonly files: NamedFiles;
  readonly plan: PlanJson | undefined;
}

export async function describeUnstored({ put, inputs }: Prepared, packed: Packed): Promise<UnstoredFiles> {
  const { dir } = put;
  const { named, files } = packed;
  const leftOut = [...files.leftOut];
  const inBundle = new Set(packed.stored.flatMap(({ path }) => pathAndParents(path)));
  const { configuration } = inputs;
  const automatic = configuration ? automaticEphemeralFiles(dir, configuration.root, configuration.module) : [];
  const fresh = new Set([
    ...inputs.fresh,
    ...programPaths(put, configuration?.root),
    // A file with an ephemeral value may change at any time, unless the configuration reads it too.
    ...inputs.ephemeralFiles.filter((path) => !files.leftOut.has(path)),
    ...automatic.filter((path) => !inBundle.has(path)),
    ...leftOut.flatMap(([path, names]) => (names.every(({ signsIn }) => signsIn) ? path : [])),
  ]);
  const mounted = readdirSync(dir);
  const everything = listInputs(dir, mounted, (path) => fresh.has(path));
  // Engines and providers are too large to hash, and are checked where they are used.
  const tools = everything.filter(({ path, directory }) => directory && existsSync(join(dir, path, TOOLS_MARKER)));
  for (const { path } of tools) fresh.add(path);
  const isFresh = withinAny(fresh);
  const unstored = everything.filter(({ path }) => !inBundle.has(path) && !isFresh(path));

  // A function also sees that a file is not there.
  const absent = named.filter(({ path, match }) => match === 'absent' && !isMounted(dir, inputOf(path)));
  const seenAbsent = absent.filter(({ use, signsIn }) => use === 'function' && !signsIn).map(({ path }) => path);
  const awaited = absent.filter((each) => isAwaited(each, absent));
  const needed = (runs: (name: NamedPath) => boolean): string[] => [
    ...new Set([
      ...leftOut.flatMap(([path, names]) => (names.some(runs) ? path : [])),
      ...awaited.filter(runs).map(({ path }) => path),
    ]),
  ];
  const provisions = ({ when, signsIn }: NamedPath): boolean => (when ? when === 'create' : Boolean(signsIn));
  const applies = runsInApply(packed.plan);
  const reprovisions = inputs.provisioning.reprovision.length > 0;
  warnOfAbsentInputs(absent.filter(applies));
  return {
    watched: [...new Set([...mounted, ...seenAbsent])].map((path) => ({ path })),
    unwatched: {},
    ...(await digestsOf(dir, unstored, new Set(files.leftOut.keys()))),
    fresh: [...fresh],
    needed: {
      apply: [...put.fresh, ...needed((name) => applies(name) || (reprovisions && provisions(name)))],
      destroy: needed(({ when, signsIn, address }) => (when ? when === 'destroy' : Boolean(signsIn) && !address)),
      provision: needed(provisions),
    },
    credentials: files.credentials,
  };
}

/** A provisioner's own file, in an input that this put lacks and that nothing in the configuration could make. */
function isAwaited(name: NamedPath, absent: readonly NamedPath[]): boolean {
  const isUpload = ({ use, when, signsIn }: NamedPath): boolean => use === 'attribute' && Boolean(when) && !signsIn;
  return isUpload(name) && absent.every((other) => isUpload(other) || inputOf(other.path) !== inputOf(name.path));
}

/** A command may make such a file itself, or find it in the apply job, so this is no refusal. */
function warnOfAbsentInputs(absent: readonly NamedPath[]): void {
  const paths = absent.filter(({ path, when, use }) => when && use !== 'output' && path.includes('/'));
  if (paths.length === 0) return;
  log.warn(
    `Provisioners name ${listText([...new Set(paths.map(({ path }) => path))])}, in no input of this step. ` +
      'To store such a file with the plan, name it in "include".',
  );
}

/** Whether the apply runs the resource that reads this path. */
function runsInApply(plan: PlanJson | undefined): (name: NamedPath) => boolean {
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
