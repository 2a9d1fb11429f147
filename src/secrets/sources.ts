// Finds the secrets in variables, plans and states.
import { dig, isMap, leavesOf, parseJson } from '../runtime/json.ts';
import { unquoted } from './mask.ts';

interface MarkedChange {
  readonly before?: unknown;
  readonly after?: unknown;
  readonly before_sensitive?: unknown;
  readonly after_sensitive?: unknown;
}

interface MarkedPlan {
  readonly resource_changes?: readonly { readonly change: MarkedChange }[];
  readonly resource_drift?: readonly { readonly change: MarkedChange }[];
  readonly output_changes?: Record<string, MarkedChange>;
}

export interface MarkedInstance {
  attributes?: unknown;
  sensitive_attributes?: { value: string | { value: string | number } }[][];
}

interface MarkedState {
  readonly outputs: Record<string, { readonly value: unknown; readonly sensitive?: boolean }>;
  readonly resources: readonly { readonly instances?: readonly MarkedInstance[] }[];
}

/** The strings in a variable's value, as far as we can tell them before the engine has evaluated it. */
export function secretsInVariable({ form, text }: { readonly form: string; readonly text: string }): string[] {
  if (form === 'json') return leavesOf(parseJson(text));
  return [text.replace(/^<<.*\n|\n.*$/g, ''), ...(text.match(/"(?:[^"\\]|\\.)*"/g) ?? [])].map(unquoted);
}

/** Every value that the plan marks as sensitive. */
export function secretsInPlan(plan: MarkedPlan): string[] {
  const resources = [...(plan.resource_changes ?? []), ...(plan.resource_drift ?? [])];
  const changes = [...resources.map(({ change }) => change), ...Object.values(plan.output_changes ?? {})];
  return changes.flatMap((change) => [
    ...marked(change.before, change.before_sensitive),
    ...marked(change.after, change.after_sensitive),
  ]);
}

/** Every value that the state marks as sensitive. */
export function secretsInState({ outputs, resources }: MarkedState): string[] {
  return [
    ...resources.flatMap((resource) => resource.instances ?? []).flatMap(secretsInInstance),
    ...Object.values(outputs).flatMap(({ value, sensitive }) => (sensitive ? leavesOf(value) : [])),
  ];
}

function marked(value: unknown, marks: unknown): string[] {
  if (marks === true) return leavesOf(value);
  return Object.entries(marks || {}).flatMap(([key, inner]) => marked(dig(value, [key]), inner));
}

function secretsInInstance({ attributes, sensitive_attributes: paths = [] }: MarkedInstance): string[] {
  // The state stores an attribute that has no fixed type as `{value, type}`.
  const unwrapped = (part: unknown): unknown =>
    isMap(part) && Object.keys(part).join() === 'value,type' ? part.value : part;
  return paths.flatMap((path) => {
    const keys = path.map(({ value: step }) => String(typeof step === 'object' ? step.value : step));
    return leavesOf(keys.reduce((part, key) => unwrapped(dig(part, [key])), attributes));
  });
}
