// Providers take their region or project from the environment, and a saved plan does not hold that.
import type { Manifest } from '../../history/formats/current.ts';
import { Failure } from '../../runtime/failure.ts';
import { filterMap } from '../../runtime/json.ts';
import { listed } from '../../runtime/text.ts';

type Values = Readonly<Record<string, string>>;

/** The values in `env` that say where the providers work. */
export function placeIn(env: Values): Values {
  return filterMap(
    env,
    (name, value) => /^(?!TF_VAR_).*_(REGION|ZONE|PROJECT|SUBSCRIPTION_ID)$/.test(name) && value !== '',
  );
}

/**
 * Refuses stored files under another place than they were made for. Saved inputs live long, and a pipeline gains
 * settings meanwhile. So for those, a name that is new is no reason to refuse.
 */
export function assertSamePlace({ place }: Pick<Manifest, 'place'>, env: Values, of: 'plan' | 'saved inputs'): void {
  const now = placeIn(env);
  const names = new Set([...Object.keys(place), ...(of === 'plan' ? Object.keys(now) : [])]);
  const text = (value: string | null | undefined): string =>
    value === undefined ? 'not set' : value === null ? 'set' : JSON.stringify(value);
  const differences = [...names]
    .filter((name) => (place[name] === null ? now[name] === undefined : place[name] !== now[name]))
    .map((name) => `${name} was ${text(place[name])}, and is ${text(now[name])} now`);
  if (differences.length === 0) return;
  const otherwise = of === 'plan' ? 'or run the plan job with these' : 'or give it terraform_source';
  throw new Failure(
    `The ${of} would run in another place than ${of === 'plan' ? 'it was' : 'they were'} made for. Nothing was changed.` +
      `${listed(differences)}\nGive this put the earlier values in env, ${otherwise}.`,
  );
}
