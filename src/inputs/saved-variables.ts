import type { RootModule } from '../config/root-module.ts';
import { winners } from '../engine/variables.ts';
import type { PlanJson } from '../model/plan-json.ts';
import { canonicalJson } from '../runtime/json.ts';
import type { Variable } from './variables.ts';

/** `given` is the text that the user wrote, where the engine made something else of it. */
export type SavedVariable = Variable & { readonly given?: string };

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

/** The plan's own values, however they were given, less the ephemeral ones. Without a plan, the values as given. */
export function variablesToSave(
  variables: readonly SavedVariable[],
  module: RootModule,
  plan: PlanJson | undefined,
): SavedVariable[] {
  const given = effective(variables, module);
  const lasting = ({ name }: { name: string }): boolean => !module.variables.get(name)?.ephemeral;
  if (!plan) return [...given.values()].filter(lasting);
  const values = Object.entries(plan.variables ?? {}).map(([name, { value = null }]): SavedVariable => {
    const [text, first] = [canonicalJson(value), given.get(name)];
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

/** For the apply of a stored plan. Today's values count only where the plan has none: OpenTofu fails on any other. */
export function replayVariables(
  saved: readonly SavedVariable[],
  today: readonly Variable[],
  module: RootModule,
): Variable[] {
  const open = ({ name, form }: Variable): boolean => module.variables.get(name)?.ephemeral ?? form === 'env';
  return [...today.filter(open), ...saved];
}

/**
 * For saved inputs. Saved values win, because a changed region would make a destroy find nothing. Only this put's
 * params override them, and today's source where that has rotated a secret which it gave before.
 */
export function overSaved(saved: readonly SavedVariable[], today: readonly Variable[], module: RootModule): Merged {
  const before = winners(saved);
  const [overridden, kept, fresh]: [string[], string[], Variable[]] = [[], [], []];
  const fromParams = winners(today.filter(({ origin }) => origin === 'params'));
  for (const [name, winner] of winners(today)) {
    const [old, now] = [before.get(name), fromParams.get(name) ?? winner];
    if (!old || now.origin === 'build' || [old.text, old.given].includes(now.text)) continue;
    const rotated = old.origin === 'source' && module.variables.get(name)?.sensitive;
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
export function missingFrom(
  today: readonly Variable[],
  saved: readonly SavedVariable[],
  module: RootModule,
): SavedVariable[] {
  const given = new Set([...today.map(({ name }) => name), ...module.autoVariables]);
  return saved.filter(({ name }) => module.variables.has(name) && !given.has(name));
}
