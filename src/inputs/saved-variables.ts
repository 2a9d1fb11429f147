import type { RootModule } from '../config/root-module.ts';
import type { PlanJson } from '../model/plan-json.ts';
import { type Assignment, type Variable, winners } from '../model/variables.ts';
import { canonicalJson, jsonIn } from '../runtime/json.ts';
import { decode, QUOTING } from '../secrets/escapes.ts';
import type { IsHeld } from '../secrets/held.ts';
import { secrets } from '../secrets/step.ts';

export interface Merged {
  readonly variables: Variable[];
  /** Names whose saved value gave way to today's. */
  readonly overridden: string[];
  /** Names whose saved value was used although today's differs. */
  readonly kept: string[];
}

/** The assignment that the engine will use for each variable that the module declares. */
export function effective<V extends Variable>(variables: readonly V[], module: RootModule): Map<string, V> {
  const used = ({ name, form }: V): boolean =>
    module.variables.has(name) && !(form === 'env' && module.autoVariables.has(name));
  return winners(variables.filter(used));
}

/** The values in the plan's JSON, except the ephemeral ones. Without a plan, the values as they were given. */
export function variablesToSave(
  variables: readonly Variable[],
  module: RootModule,
  plan: PlanJson | undefined,
): Variable[] {
  const given = effective(variables, module);
  const lasting = ({ name }: { name: string }): boolean => !module.ephemeral.has(name);
  if (!plan) return [...given.values()].filter(lasting);
  const values = Object.entries(plan.variables ?? {}).map(([name, { value = null }]): Variable => {
    const text = canonicalJson(value);
    const first = given.get(name);
    const written = first?.given ?? first?.text;
    return {
      name,
      form: 'json',
      text,
      origin: first?.origin ?? 'configuration',
      given: written === text ? undefined : written,
    };
  });
  // A provisioner may read TF_VAR_name itself.
  const fromEnv = [...given.values()].filter(({ form }) => form === 'env');
  return [...fromEnv, ...values].filter(lasting);
}

/** An assignment's value, or its text where only the engine can tell the value. */
export function givenValue({ form, text }: Assignment): unknown {
  return form === 'json' ? jsonIn(text) : text;
}

/** The known secrets in variables, also in what the user wrote and the engine's conversion dropped. */
export function secretsAmong(variables: readonly Variable[]): string[] {
  return secrets.within(variables.map((variable) => [givenValue(variable), writtenValue(variable)]));
}

/** Leaves out each variable with a secret that is not held. `unsaved` names those that then have no value. */
export function withoutSecrets(
  variables: readonly Variable[],
  isHeld: IsHeld,
): { variables: Variable[]; unsaved: string[] } {
  const mayStay = (value: unknown): boolean => secrets.within(value).every(isHeld);
  // What the build gives is public, and equals a secret only by chance.
  const kept = new Set(variables.filter((each) => each.origin === 'build' || mayStay(givenValue(each))));
  const unsaved = [...winners(variables).values()].filter((each) => !kept.has(each)).map(({ name }) => name);
  return {
    variables: [...kept]
      .filter(({ name }) => !unsaved.includes(name))
      .map((each) => (mayStay(writtenValue(each)) ? each : { ...each, given: undefined })),
    unsaved,
  };
}

/** `given` may be JSON, HCL or plain text. */
function writtenValue({ given }: Variable): unknown {
  return given === undefined ? [] : [given, decode(given, QUOTING)];
}

/** For the apply of a stored plan. This put's values are used only where the plan has none, or OpenTofu would fail. */
export function replayVariables(
  saved: readonly Variable[],
  today: readonly Variable[],
  module: RootModule,
): Variable[] {
  const open = ({ name, form }: Variable): boolean =>
    module.variables.has(name) ? module.ephemeral.has(name) : form === 'env';
  return [...today.filter(open), ...saved];
}

/**
 * For saved inputs. Saved values win, because a changed region would make a destroy find nothing. Only this put's
 * params override them, and a sensitive variable in `source` whose value has been rotated since.
 */
export function overSaved(saved: readonly Variable[], today: readonly Variable[], module: RootModule): Merged {
  const before = winners(saved);
  const overridden: string[] = [];
  const kept: string[] = [];
  const fresh: Variable[] = [];
  const fromParams = winners(today.filter(({ origin }) => origin === 'params'));
  for (const [name, winner] of winners(today)) {
    const old = before.get(name);
    const now = fromParams.get(name) ?? winner;
    if (!old || now.origin === 'build' || [old.text, old.given].includes(now.text)) continue;
    const rotated = old.origin === 'source' && module.sensitive.has(name);
    if (now.origin !== 'params' && !rotated) kept.push(name);
    else {
      overridden.push(name);
      fresh.push(now);
    }
  }
  const unchanged = saved.filter(({ name }) => !overridden.includes(name));
  return { variables: [...today.filter(({ name }) => !before.has(name)), ...unchanged, ...fresh], overridden, kept };
}

/** For a destroy with today's configuration: the saved values of what is declared and not given. */
export function missingFrom(today: readonly Variable[], saved: readonly Variable[], module: RootModule): Variable[] {
  const given = new Set([...today.map(({ name }) => name), ...module.autoVariables]);
  return saved.filter(({ name }) => module.variables.has(name) && !given.has(name));
}
