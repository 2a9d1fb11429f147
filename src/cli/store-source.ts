import { typeOf } from '../backends/registry.ts';
import { asMap, type Fields, filterMap, isMap } from '../runtime/json.ts';
import { type Fill, filledIfKnown, hasVariable } from './variables.ts';

/** What a command reads: only journals, or also what a get reads. */
export type Reading = 'journals' | 'plans';

/** The environment variables that matter for reaching a backend of any type. */
const COMMON_ENV = /^((https?|no)_proxy|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|HOME|TF_CLI_ARGS(_init)?)$/i;

/**
 * A resource's `source` for a command that only reads. It fails for the missing `((variables))` that this reading needs,
 * and leaves out any other option that has one, such as `vars` or a provider's token in `env`.
 */
export function sourceToRead(given: unknown, fill: Fill, reading: Reading): unknown {
  if (!isMap(given)) return fill(given);
  const known = (value: unknown): unknown => filledIfKnown(value, fill);

  // With a `plan_store`, the journals are there, and the states' backend is never asked.
  const { plan_store, backend_type: _, backend_config: __, ...rest } = given;
  const store = reading === 'journals' && plan_store && (isMap(plan_store) ? plan_store : fill(plan_store));
  const source = isMap(store) ? { ...rest, ...store } : given;

  const backends = [source, known(source.plan_store) ?? source.plan_store].filter(isMap).map((each) => {
    const config = asMap(known(each.backend_config) ?? each.backend_config);
    return { ...typeOf({ type: String(known(each.backend_type)) }), config };
  });
  const needed = [
    ...['backend_type', 'backend_config', 'plan_store', 'env_name', 'env'],
    ...(backends.every(({ open }) => open) ? [] : ['engine']),
    ...(reading === 'plans' ? ['encryption_key'] : []),
  ];
  const isNeededEnv = (name: string): boolean =>
    hasVariable(name) || COMMON_ENV.test(name) || backends.some(({ ownEnv, config }) => ownEnv?.(config).test(name));
  const keep = (map: Fields, isNeeded: (key: string) => boolean): Fields =>
    filterMap(map, (key, value) => isNeeded(key) || known(value) !== undefined);

  const kept = keep(source, (key) => needed.includes(key));
  // Without its mirror, the engine would be fetched from the publisher.
  if (source.engine_mirror && !kept.engine_mirror) delete kept.engine_version;
  return fill(isMap(kept.env) ? { ...kept, env: keep(kept.env, isNeededEnv) } : kept);
}
