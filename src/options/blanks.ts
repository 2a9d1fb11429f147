// An option that is `null` counts as absent. But an unset ((variable)) and a YAML key without a value are null too,
// so a null is refused wherever leaving the option out would be dangerous.

import { dig, isMap } from '../runtime/json.ts';
import { namesStoredPlan, rulesOf } from './actions.ts';
import { MOST_PROBLEMS, nameOf, type Place, type Problem } from './problem.ts';
import type { PutOptions, SourceOptions } from './schema.ts';

/** These hold the user's own data, in which a null is a value like any other. */
const DATA = ['vars', 'backend_config'];
/** These are maps from a host's id, so dropping a null entry would skip a host, or stop checking its key. */
const BY_HOST = ['hosts', 'host_keys'];

/** Entries of lists that are null. To drop one would shorten a list of targets, patterns, files or steps unnoticed. */
export function blankEntries(place: Place, value: unknown, path: readonly string[] = []): Problem[] {
  const option = path.findLast((key) => !/^\d+$/.test(key)) ?? '';
  if (DATA.includes(option) || !(Array.isArray(value) || isMap(value))) return [];
  const pins = path.includes('host_keys');
  const needed = Array.isArray(value) || BY_HOST.includes(option) || option === 'vars_from';
  // Only the first key encrypts. The others may be left unset between rotations.
  const keys = Object.keys(value).slice(0, option === 'encryption_key' ? 1 : undefined);
  const problems: Problem[] = [];
  for (const key of keys) {
    const item = dig(value, [key]);
    const at = [...path, key];
    if (needed && (pins ? isEmpty(item) : item === null)) {
      problems.push({ path: at, message: `${nameOf(place, at)} is empty. Give it a value, or remove the entry.` });
    } else problems.push(...blankEntries(place, item, at));
    if (problems.length >= MOST_PROBLEMS) break;
  }
  return problems;
}

/** A put's options as they were given, with their nulls. */
export interface Given {
  readonly source: unknown;
  readonly params: unknown;
}

/** Options that were left empty, where a put without them would do more or check less. Paths start at the request. */
export function blankOptions(given: Given, source: SourceOptions, params: PutOptions): Problem[] {
  const blank = (path: string[], effect: string, test = isNull): Problem[] => {
    if (!test(dig(given, path))) return [];
    return [{ path, message: `${path.join('.')} is empty, so ${effect}. Give it a value, or remove the key.` }];
  };
  const inParams = (keys: string[], effect: string): Problem[] => keys.flatMap((key) => blank(['params', key], effect));
  /** For an option that the other level may supply. */
  const inEither = (path: string[], effect: string, test = isNull): Problem[] =>
    test(dig(params, path) ?? dig(source, path) ?? null)
      ? ['source', 'params'].flatMap((level) => blank([level, ...path], effect, test))
      : [];

  const { action = 'apply' } = params;
  const { safeguards, ifEmpty = {}, takes } = rulesOf(params);
  if (safeguards === 'none' || params.dry_run) return [];
  const storing = blank(['source', 'encryption_key'], 'plans would be stored unencrypted');
  // A plan is reviewed before it runs, so it does no harm if it holds more than was meant.
  const ownParams = params.plan_only ? [] : Object.entries(ifEmpty);
  const own = ownParams.flatMap(([key, effect]) => blank(['params', key], effect, isNullOrEmptyList));
  if (safeguards === 'encryption') return [...storing, ...own];

  const stored = namesStoredPlan(params);
  const direct = !stored && !params.plan_only;
  const named = params.env_name !== undefined || params.env_name_file || params.generate_random_name;
  const usesSource = !stored && !named && takes.includes('env_name') && source.env_name !== undefined;
  const checksHosts = (params.ssh?.host_key_check ?? source.ssh?.host_key_check ?? 'accept-new') === 'accept-new';
  const noPins = (path: string[]): Problem[] => inEither(path, 'any new host would be trusted', isEmpty);
  const when = (condition: unknown, ...lists: Problem[][]): Problem[] => (condition ? lists.flat() : []);
  const rules = new Set(['source', 'params'].flatMap((level) => Object.keys(dig(given, [level, 'guard']) ?? {})));
  return [
    ...storing,
    ...when(!params.plan_only, ...[...rules].map((rule) => inEither(['guard', rule], 'that rule would not hold'))),
    ...when(direct, inParams(['plan', 'plan_run', 'plan_only'], `this put would ${action} at once, with no review`)),
    ...own,
    ...when(
      usesSource,
      inParams(['env_name', 'env_name_file', 'generate_random_name'], "this put would act on the source's environment"),
    ),
    ...when(params.private_key ?? source.private_key, inEither(['known_hosts'], 'any new git host would be trusted')),
    ...when(
      (stored || params.provision) && checksHosts,
      noPins(['ssh', 'host_keys']),
      noPins(['ssh', 'bastion', 'host_keys']),
    ),
  ];
}

function isNull(value: unknown): boolean {
  return value === null;
}

function isNullOrEmptyList(value: unknown): boolean {
  return value === null || (Array.isArray(value) && value.length === 0);
}

function isEmpty(value: unknown): boolean {
  if (typeof value === 'string') return value.trim() === '';
  return value === null || ((Array.isArray(value) || isMap(value)) && Object.keys(value).length === 0);
}
