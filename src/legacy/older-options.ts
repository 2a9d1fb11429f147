// The older resource ignored what it had no use for. Where that did no harm, so do we, with a warning.

import { log } from '../concourse/log.ts';
import type { Request } from '../concourse/request.ts';
import { nameOf, type Place, type Problem } from '../options/problem.ts';
import { schemas } from '../options/schema.ts';
import { canonicalJson, dig, type Fields, isMap } from '../runtime/json.ts';

const GET_ONLY = ['output_statefile', 'output_planfile'];
const BACKEND = ['backend_type', 'backend_config'];
/** The older resource, which is written in Go, took empty text for an absent option. */
const MAY_BE_EMPTY = ['plugin_dir', 'private_key', 'lock_timeout', 'output_module'];

/** Rewrites a request that was meant for the older resource, and logs a warning for each change. */
export function withOlderOptions(request: Request, step?: 'put' | 'get'): Request {
  const source = fromOlder('source', request.source);
  const params = step && fromOlder(step, request.params, request.source);
  for (const { message } of [...source.warnings, ...(params?.warnings ?? [])]) log.warn(message);
  return { ...request, source: source.options, params: params?.options };
}

/** Rewrites one set of options. Whatever is left is judged by the schema. A get's params are compared with `source`. */
export function fromOlder(place: Place, given: unknown, source?: unknown): { options: unknown; warnings: Problem[] } {
  if (!isMap(given)) return { options: given, warnings: [] };
  const options: Fields = { ...given };
  const warnings: Problem[] = [];
  const warn = (path: string[], text: string) => warnings.push({ path, message: `${nameOf(place, path)} ${text}` });

  for (const key of Object.keys(given).filter((each) => given[each] !== null)) {
    const why = given[key] === '' && mayBeEmpty(place, key, given) ? 'is empty' : whyIgnored(place, key, given, source);
    if (!why) continue;
    delete options[key];
    warn([key], `${why}, and is ignored. Remove it.`);
  }
  if (place === 'put' && given.action === 'create') {
    options.action = 'apply';
    warn(['action'], 'is "create", which is taken as "apply". Write "apply", or remove it.');
  }
  if (place === 'source' && isMap(given.migrated_from_storage)) {
    const storage = { ...given.migrated_from_storage };
    for (const key of Object.keys(storage).filter((each) => storage[each] === '')) {
      delete storage[key];
      warn(['migrated_from_storage', key], 'is empty, and is ignored. Remove it.');
    }
    options.migrated_from_storage = storage;
  }
  return { options, warnings };
}

/**
 * Whether empty text may be dropped. In a put's params, an empty name or path may be dropped only if the params
 * name the environment or the plan in another way. Otherwise the put would fall back on the source's value unnoticed.
 */
function mayBeEmpty(place: Place, key: string, given: Fields): boolean {
  if (MAY_BE_EMPTY.includes(key)) return true;
  if (key === 'terraform_source') return place !== 'put' || given.plan_run === true;
  if (key !== 'env_name' && key !== 'env_name_file') return place === 'get' && key === 'action';
  return place !== 'put' || Boolean(given.env_name || given.env_name_file || given.generate_random_name);
}

function whyIgnored(place: Place, key: string, given: Fields, source: unknown): string | undefined {
  const value = given[key];
  if (place !== 'get' && GET_ONLY.includes(key)) return "counts only in a get's params or a put's get_params";
  if (place === 'source') {
    const unread = ['env_name_file', 'generate_random_name'].includes(key);
    const off = ['plan_only', 'plan_run'].includes(key) && value === false;
    return unread || off ? "counts only in a put's params" : undefined;
  }
  if (place === 'put') {
    const existing = given.action === 'destroy' || given.plan_run === true;
    const outranked = key === 'generate_random_name' && value === true && given.env_name_file && existing;
    return outranked ? 'gives way to env_name_file' : undefined;
  }
  if (BACKEND.includes(key)) {
    return canonicalJson(value) === canonicalJson(dig(source, [key])) ? "repeats the source's" : undefined;
  }
  const actions: readonly unknown[] = ['create', ...schemas.put.properties.action.enum];
  const forPut =
    key === 'action'
      ? value !== 'destroy' && actions.includes(value)
      : Object.hasOwn(schemas.put.properties, key) && !Object.hasOwn(schemas.get.properties, key);
  return forPut ? 'has no effect on a get' : undefined;
}
