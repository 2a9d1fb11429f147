import type { VariableType } from '../config/variable-type.ts';
import { isMap, mapValues } from '../runtime/json.ts';

/** A plain YAML value that means something other than its text, such as `0123`, `1.10` or `no`. */
export class AmbiguousYamlScalar {
  constructor(
    readonly text: string,
    readonly value: unknown,
  ) {}
}

export function holdsAmbiguousScalar(value: unknown): boolean {
  return (
    value instanceof AmbiguousYamlScalar ||
    (typeof value === 'object' && Object.values(value ?? {}).some(holdsAmbiguousScalar))
  );
}

/**
 * Gives each `AmbiguousYamlScalar` within a variable's value its text where the variable takes a string, and else its meaning.
 * Where any type will do, digits with a leading zero are text too. `note` is called if YAML's reading is set aside.
 */
export function asDeclared(value: unknown, type: VariableType, note: (scalar: AmbiguousYamlScalar) => void): unknown {
  if (value instanceof AmbiguousYamlScalar) {
    const isText = type === 'string' || (type === 'any' && /^[-+]?0\d/.test(value.text));
    if (isText) note(value);
    return isText ? value.text : value.value;
  }
  // In a `list(any)` or `map(any)` that holds a string, the engine makes strings of the booleans too.
  const holdsText =
    typeof type !== 'string' &&
    type.rest === 'any' &&
    Object.values(value ?? {}).some((item) => typeof item === 'string');
  const inner = (item: unknown, key: string | number): unknown => {
    if (holdsText && item instanceof AmbiguousYamlScalar && typeof item.value === 'boolean') {
      return asDeclared(item, 'string', note);
    }
    return asDeclared(item, typeof type === 'string' ? type : (type.fields.get(String(key)) ?? type.rest), note);
  };
  if (Array.isArray(value)) return value.map(inner);
  return isMap(value) ? mapValues(value, inner) : value;
}
