// Finds the secrets in options, variables, plans and states.

import { unescape as percentDecoded } from 'node:querystring';
import { dig, isMap, jsonIn, leavesOf, parseJson } from '../runtime/json.ts';
import { decode, QUOTING } from './escapes.ts';
import type { Masker } from './mask.ts';
import { marksSecret } from './names.ts';

export interface MarkedChange {
  readonly before?: unknown;
  readonly after?: unknown;
  /** These mirror the value's shape, with `true` at each part that they apply to. */
  readonly before_sensitive?: unknown;
  readonly after_sensitive?: unknown;
}

export interface MarkedPlan {
  readonly variables?: Record<string, { readonly value?: unknown }>;
  readonly configuration?: {
    readonly root_module?: { readonly variables?: Record<string, { readonly sensitive?: boolean }> };
  };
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

/** A password inside a URL or a connection string. */
export const EMBEDDED_PASSWORD = /:\/\/[^/:@\s]*:([^@\s]+)@|\bpassword='([^']*)'|\bpassword=([^\s&]+)/;

/** The values under names that mark a secret, at any depth, and the passwords inside the others. */
export function secretsByName(value: unknown, name = ''): string[] {
  if (marksSecret(name)) return leavesOf(value).filter((text) => !/^(true|false|[01])$/.test(text));
  if (isMap(value) || Array.isArray(value))
    return Object.entries(value).flatMap(([key, item]) => secretsByName(item, key));
  if (typeof value !== 'string') return [];
  // The text may be a document, such as a service account's key.
  return [...passwordsIn(value), ...(/^\s*\{/.test(value) ? secretsByName(jsonIn(value)) : [])];
}

/** As written, and decoded if it is percent-encoded. */
export function passwordsIn(text: string): string[] {
  return leavesOf(EMBEDDED_PASSWORD.exec(text)?.slice(1)).flatMap((password) => [password, percentDecoded(password)]);
}

/** The secrets in a variable's value, as far as we can tell before the engine has evaluated it. */
export function secretsInVariable(
  { name, form, text }: { readonly name: string; readonly form: string; readonly text: string },
  sensitive: boolean,
): string[] {
  if (form === 'json') return sensitive ? leavesOf(parseJson(text)) : secretsByName(parseJson(text), name);
  if (!sensitive && !marksSecret(name)) {
    const fields = [...text.matchAll(/([\w-]{1,100})"?\s*[=:]\s*("(?:[^"\\\n]|\\.)*")/g)];
    return [...passwordsIn(text), ...fields.flatMap(([, key, value = '']) => secretsByName(stringsIn(value), key))];
  }
  // This is HCL, or from the environment, where only a list or a map is HCL.
  const whole = form === 'env' || /^[-\d<]/.test(text) ? [text.replace(/^<<.*?\n(.*)\n.*$/s, '$1')] : [];
  const all = [...whole, ...(form !== 'env' || /^\s*[[{]/.test(text) ? stringsIn(text) : [])];
  return sensitive ? all : secretsByName(all, name);
}

/**
 * Every value that the plan marks as sensitive. Also the old value wherever the new one holds a known secret,
 * because that is the secret from before a rotation.
 */
export function secretsInPlan(plan: MarkedPlan, known: Pick<Masker, 'within'>): string[] {
  const resources = [...(plan.resource_changes ?? []), ...(plan.resource_drift ?? [])];
  const changes = [...resources.map(({ change }) => change), ...Object.values(plan.output_changes ?? {})];
  const all = changes.flatMap(({ before, after, before_sensitive, after_sensitive }) => [
    ...marked(before, before_sensitive),
    ...marked(after, after_sensitive),
    ...rotated(before, after, known),
  ]);
  return [...new Set(all)];
}

/** Every value that the state marks as sensitive. */
export function secretsInState({ outputs, resources }: MarkedState): string[] {
  return [
    ...resources.flatMap((resource) => resource.instances ?? []).flatMap(secretsInInstance),
    ...Object.values(outputs).flatMap(({ value, sensitive }) => (sensitive ? leavesOf(value) : [])),
  ];
}

/** The values of the strings in HCL text, but not the keys of maps. */
function stringsIn(hcl: string): string[] {
  const strings = [...hcl.matchAll(/"((?:[^"\\\n]|\\.)*)"(\s*[=:])?/g)].filter(([, , key]) => !key);
  return strings.map(([, text = '']) => decode(text, QUOTING).replace(/([$%])\1\{/g, '$1{'));
}

function rotated(before: unknown, after: unknown, known: Pick<Masker, 'within'>): string[] {
  if (before === after || before === null || after === null) return [];
  if (typeof before === 'object' && typeof after === 'object') {
    return Object.entries(before).flatMap(([key, item]) => rotated(item, dig(after, [key]), known));
  }
  if (typeof before === 'number' && typeof after === 'number') return rotated(String(before), String(after), known);
  if (typeof before !== 'string' || typeof after !== 'string') return [];
  const secrets = known.within(after).filter((secret) => secret === after || !before.includes(secret));
  return secrets.map((secret) => {
    // Keep only what stood between the same neighbours, such as the password of a URL.
    const at = after.indexOf(secret);
    const head = after.slice(0, at);
    const tail = after.slice(at + secret.length);
    const same = before.startsWith(head) && before.endsWith(tail);
    return same ? before.slice(head.length, before.length - tail.length) : '';
  });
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
