import { StepError } from './step-error.ts';

const VARIABLE = /\(\(([^()]+)\)\)/g;

/** Reads `name.field` from `values`. A build's own variables are kept under names like `.:name`. */
function lookUp(values, reference) {
  const fields = reference.trim().match(/(?:^\.:)?[^.]+/g);
  return fields.reduce((value, field) => value?.[field], values);
}

function replace(value, resolve) {
  if (Array.isArray(value)) return value.map((item) => replace(item, resolve));
  if (value && typeof value === 'object') {
    return Object.fromEntries(Object.entries(value).map((pair) => replace(pair, resolve)));
  }
  if (typeof value !== 'string') return value;
  const [first] = value.matchAll(VARIABLE);
  // A variable that stands alone keeps its type, so it can be a map or a list.
  return first?.[0] === value ? resolve(first[1]) : value.replace(VARIABLE, (_, name) => resolve(name));
}

/** Fills in the `((variables))` that have a value and leaves the rest, as set-pipeline and `across` do. */
export const fillKnown = (value, values) => replace(value, (name) => lookUp(values, name) ?? `((${name}))`);

/** Fills in every `((variable))`, as a step does when it starts. */
export const fillAll = (value, values) =>
  replace(value, (name) => {
    const found = lookUp(values, name);
    if (found === undefined) throw new StepError(`undefined vars: ${name}`);
    return found;
  });
