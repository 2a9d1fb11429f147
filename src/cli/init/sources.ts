// The `source` that adopts each stack's state where it is.

import { isCredential } from '../../backends/credentials.ts';
import { missingSettings, placeKeys, placeValue, typeOf } from '../../backends/registry.ts';
import { log } from '../../concourse/log.ts';
import { UNKNOWN } from '../../config/expression-parts.ts';
import { listText } from '../../inputs/files.ts';
import { isGivenByBuild } from '../../inputs/variables.ts';
import type { BackendSettings } from '../../model/engine.ts';
import { type Fields, isMap, leavesOf, mapValues } from '../../runtime/json.ts';
import { groupBy } from '../../runtime/maps.ts';
import { hasVariable } from '../variables.ts';
import type { Variables } from './names.ts';
import type { Stack } from './stacks.ts';

/** A stack with its name in the pipeline. */
export type Named = Stack & { readonly name: string };

/** The stack's backend, with UNKNOWN for each setting that its block leaves to `-backend-config`. */
export function completeBackends(stacks: readonly Named[]): Named[] {
  const withUnknown = (stack: Named, keys: (backend: BackendSettings) => readonly string[]): Named => {
    const { backend } = stack;
    if (!backend) return stack;
    const unknown = Object.fromEntries(keys(backend).map((key) => [key, UNKNOWN]));
    return { ...stack, backend: { type: backend.type, config: { ...backend.config, ...unknown } } };
  };
  const filled = stacks.map((stack) => withUnknown(stack, missingSettings));
  const placeOf = ({ backend }: Named): string =>
    backend
      ? [
          backend.type,
          ...placeKeys(backend.type).map((key) => placeValue(backend.type, key, backend.config[key])),
        ].join('\n')
      : UNKNOWN;
  const sharing = groupBy(filled, placeOf);
  return filled.map((stack) => {
    const place = placeOf(stack);
    const [first, ...others] = place.includes(UNKNOWN) ? [] : (sharing.get(place) ?? []);
    if (!stack.backend || others.length === 0) return stack;
    // Several stacks cannot have one state, so their blocks must be partial, or `-backend-config` overrides them.
    const [key] = typeOf(stack.backend).stateName ?? [];
    if (stack === first) {
      const paths = listText([stack, ...others].map(({ path }) => path));
      log.warn(
        `The backend blocks of ${paths} name the same state. ${key ? `Each gets a variable for "${key}". If they use workspaces, set env_name as well.` : 'Give each its own.'}`,
      );
    }
    return withUnknown(stack, () => (key ? [key] : []));
  });
}

export function sourceOf(stack: Named, variables: Variables): Fields {
  const { name, backend, engine, encryptsState } = stack;
  const asked = (key: string): string => variables.add([name, key]);
  const vars = stack.unsetVariables.filter((variable) => !isGivenByBuild(variable));
  return {
    env_name: 'default',
    bundle: 'modules',
    ...(engine === 'opentofu' && { engine }),
    ...(stack.namesVersion && { engine_version: 'auto' }),
    backend_type: backend?.type ?? asked('backend_type'),
    backend_config: backend ? printable(backend.config, [], backend.type, name, variables) : asked('backend_config'),
    ...(backend &&
      typeOf(backend).singleState && {
        plan_store: { backend_type: asked('plan_store_type'), backend_config: asked('plan_store_config') },
      }),
    ...(encryptsState && { encryption_key: asked('encryption_key') }),
    ...(vars.length > 0 && { vars: Object.fromEntries(vars.map((variable) => [variable, asked(variable)])) }),
  };
}

/** Stacks with the same secret share its variable, which is named for the first of them. */
function printable(
  value: unknown,
  path: readonly string[],
  type: string,
  stack: string,
  variables: Variables,
): unknown {
  if (isMap(value)) return mapValues(value, (item, key) => printable(item, [...path, key], type, stack, variables));
  const texts = leavesOf(value);
  if (texts.some((text) => text.includes(UNKNOWN))) return variables.add([stack, ...path]);
  // Concourse would take double brackets in a value for a variable.
  return isCredential(type, path, value) || texts.some(hasVariable) ? variables.add([stack, ...path], value) : value;
}
