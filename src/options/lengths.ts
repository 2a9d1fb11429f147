import { asText, isMap } from '../runtime/json.ts';
import { LIMITS, overLimit } from '../runtime/limits.ts';
import { nameOf, type Place, type Problem } from './problem.ts';

const PATTERNS = new Set([
  ...['protect', 'reprovision', 'wait_for_cloud_init', 'match', 'group_by', 'env_pattern'],
  ...['lock_timeout', 'timeout', 'idle_for', 'min_plan_age', 'max_plan_age'],
]);
const NESTED = new Set(['guard', 'ssh', 'provision']);

/** Text that is too long for its use. `maxLength` in the schema is not enough: ajv would still run `pattern` on it. */
export function overlong(place: Place, options: unknown, path: readonly string[] = []): Problem[] {
  if (!isMap(options)) return [];
  const problem = (at: string[], limit: number, unit: string): Problem => ({
    path: at,
    message: overLimit(nameOf(place, at), limit, unit).message,
  });
  return Object.keys(options).flatMap((key) => {
    const value = options[key];
    const at = [...path, key];
    if (NESTED.has(key) && path.length === 0) {
      if (!Array.isArray(value)) return overlong(place, value, at);
      return value.flatMap((item, index) => overlong(place, item, [...at, String(index)]));
    }
    if (key === 'env' && path.length === 0 && isMap(value)) {
      return Object.keys(value)
        .filter((name) => Buffer.byteLength(`${name}=${asText(value[name])}`) > LIMITS.envBytes)
        .map((name) => problem([...at, name], LIMITS.envBytes, 'bytes for one environment variable'));
    }
    const isLong = (text: unknown): boolean => typeof text === 'string' && text.length > LIMITS.patternLength;
    return PATTERNS.has(key) && [value].flat().some(isLong) ? problem(at, LIMITS.patternLength, 'characters') : [];
  });
}
