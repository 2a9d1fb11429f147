import { canonicalJson, dig, filterMap, isMap, jsonIn, mapValues } from '../runtime/json.ts';
import { formatKey } from './address.ts';
import { marksAny, type PlanJson, type PlannedResource } from './plan-json.ts';

// The engine lists all that a refresh changed, and most of that is a provider filling in or rewriting attributes.
// Drift is only what an apply would undo, and what was deleted elsewhere.

export interface Drift {
  readonly address: string;
  readonly action: string;
  /** The paths that differ. */
  readonly attributes: readonly string[];
}

type Path = readonly string[];
/** The paths under a resource's `ignore_changes`. An empty path covers everything. */
export type IgnoredPaths = (address: string) => readonly Path[];

export interface DriftOptions {
  /** A refresh-only plan undoes nothing, so all that its refresh found counts as drift. */
  readonly refreshOnly?: boolean;
  readonly ignored?: IgnoredPaths;
}

/** One attribute: as the state has it, as the refresh found it, and as the plan would leave it. */
interface Values {
  readonly stored: unknown;
  readonly found: unknown;
  readonly planned: unknown;
  readonly unknown: unknown;
  readonly sensitive: readonly unknown[];
}

type Difference = Values & { readonly path: Path };

export function driftIn(plan: PlanJson, { refreshOnly, ignored = () => [] }: DriftOptions): Drift[] {
  const keyOf = ({ address, deposed = '' }: PlannedResource): string => `${address} ${deposed}`;
  const planned = new Map(plan.resource_changes?.map((resource) => [keyOf(resource), resource.change]));
  return (plan.resource_drift ?? []).flatMap((resource): Drift[] => {
    const { address, change } = resource;
    const action = change.actions.join();
    const next = planned.get(keyOf(resource));
    if (action === 'no-op') return [];
    if (action === 'delete') return [{ address, action, attributes: [] }];
    const differences = differencesIn([], {
      stored: change.before,
      found: change.after,
      planned: next?.after,
      unknown: next?.after_unknown,
      sensitive: [change.before_sensitive, change.after_sensitive, next?.after_sensitive],
    });
    if (refreshOnly) return [{ address, action, attributes: differences.map(pathText) }];
    if (!next?.after) return [];
    const undone = differences.filter((each) => isUndone(each) && !isFilledIn(each));
    // The engine leaves out `ignore_changes` when it plans a replacement.
    const drifted = undone.length > 0 && next.actions.includes('create') ? without(undone, ignored(address)) : undone;
    return drifted.length > 0 ? [{ address, action, attributes: drifted.map(pathText) }] : [];
  });
}

/** Descends maps, and takes lists whole. It stops at a sensitive map, whose keys are secret too. */
function differencesIn(path: Path, values: Values): Difference[] {
  if (isAlike(values.stored, values.found)) return [];
  const keys = values.sensitive.includes(true) ? [] : keysOf(values);
  if (keys.length === 0) return [{ ...values, path }];
  return keys.flatMap((key) => differencesIn([...path, key], inner(values, key)));
}

function isUndone(values: Values): boolean {
  const { stored, found, planned, unknown } = values;
  if (unknown === true || isAlike(stored, found)) return false;
  // In a single nested block, the provider may have filled in one attribute while the configuration changes another.
  const single = [stored, found, planned].every((value) => Array.isArray(value) && value.length === 1);
  const keys = single ? ['0'] : keysOf(values);
  if (keys.length > 0) return keys.some((key) => isUndone(inner(values, key)));
  return !marksAny(unknown) && !isAlike(found, planned);
}

/** The state had no value, the provider gave it one, and the configuration now sets it for the first time. */
function isFilledIn({ path, stored, planned }: Difference): boolean {
  return path.length === 1 && stored !== 0 && stored !== false && isAlike(stored, null) && !isAlike(planned, null);
}

/** Drops what is ignored, and the copies that a provider keeps of it, such as `tags_all` of `tags`. */
function without(differences: readonly Difference[], ignored: readonly Path[]): Difference[] {
  const overlaps = (a: Path, b: Path): boolean => a.every((key, at) => at >= b.length || key === b[at]);
  const content = ({ path, stored, found }: Difference): string => canonicalJson([path.slice(1), stored, found]);
  const dropped = differences.filter(({ path }) => ignored.some((each) => overlaps(each, path)));
  const copies = new Set(dropped.filter(({ path }) => path.length > 1).map(content));
  return differences.filter((each) => !dropped.includes(each) && !copies.has(content(each)));
}

function keysOf({ stored, found }: Values): string[] {
  const maps = [stored ?? {}, found ?? {}];
  return maps.every(isMap) ? [...new Set(maps.flatMap(Object.keys))].sort() : [];
}

function inner({ stored, found, planned, unknown, sensitive }: Values, key: string): Values {
  const at = (value: unknown): unknown => (value && Object.hasOwn(value, key) ? dig(value, [key]) : undefined);
  return {
    stored: at(stored),
    found: at(found),
    planned: at(planned),
    unknown: unknown === true || at(unknown),
    sensitive: sensitive.map(at),
  };
}

/** Providers write "not set" as null, as an empty value, as 0 or as false, and they reformat JSON. */
function isAlike(a: unknown, b: unknown): boolean {
  return a === b || canonicalJson(essence(a)) === canonicalJson(essence(b));
}

function essence(value: unknown): unknown {
  if (typeof value === 'string' && /^\s*[{[]/.test(value)) return canonicalJson(jsonIn(value) ?? value);
  if (Array.isArray(value)) return value.length > 0 ? value.map(essence) : null;
  if (!isMap(value)) return value || null;
  const set = filterMap(mapValues(value, essence), (_, item) => item !== null);
  return Object.keys(set).length > 0 ? set : null;
}

function pathText({ path: [name = '', ...keys] }: Difference): string {
  return name + keys.map((key) => (/^[a-z_][\w-]*$/i.test(key) ? `.${key}` : formatKey(key))).join('');
}
