// Finds the secrets in options, variables, plans and states.

import { unescape as percentDecoded } from 'node:querystring';
import { dig, isMap, jsonIn, leavesOf, parseJson } from '../runtime/json.ts';
import { decode, QUOTING } from './escapes.ts';
import type { Marked } from './map-keys.ts';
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
  /** A data source that the plan has read is here, and not among the changes. */
  readonly prior_state?: { readonly values?: { readonly root_module?: MarkedModule } };
  readonly action_invocations?: readonly object[];
}

interface MarkedModule {
  readonly resources?: readonly { readonly values?: unknown; readonly sensitive_values?: unknown }[];
  readonly child_modules?: readonly MarkedModule[];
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
  // The text may be a document, such as a service account's key, or the HCL in TF_ENCRYPTION.
  const json = /^\s*[[{]/.test(value) ? jsonIn(value) : undefined;
  const keys = name === 'TF_ENCRYPTION' ? fieldsIn(value).filter((field) => field.name === 'key') : [];
  return [
    ...passwordsIn(value),
    ...keys.map(({ text }) => text),
    ...(json ? secretsByName(json) : secretFieldsIn(value)),
  ];
}

/** As written, and decoded if it is percent-encoded. */
export function passwordsIn(text: string): string[] {
  const matches = [...text.matchAll(new RegExp(EMBEDDED_PASSWORD, 'g'))];
  return leavesOf(matches.map((match) => match.slice(1))).flatMap((password) => [password, percentDecoded(password)]);
}

/** The secrets in a variable's value, as far as we can tell before the engine has evaluated it. */
export function secretsInVariable(
  { name, form, text }: { readonly name: string; readonly form: string; readonly text: string },
  sensitive: boolean,
): string[] {
  if (form === 'json') return sensitive ? leavesOf(parseJson(text)) : secretsByName(parseJson(text), name);
  if (!sensitive && !marksSecret(name)) return [...passwordsIn(text), ...secretFieldsIn(text)];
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
  const all = [
    ...valuesInPlan(plan).flatMap(({ value, marks }) => marked(value, marks)),
    ...changesIn(plan).flatMap(({ before, after }) => rotated(before, after, known)),
  ];
  return [...new Set(all)];
}

/** Every value that the plan has marks for. */
export function valuesInPlan(plan: MarkedPlan): Marked[] {
  const inModule = ({ resources = [], child_modules = [] }: MarkedModule = {}): Marked[] => [
    ...resources.map(({ values, sensitive_values }) => ({ value: values, marks: sensitive_values })),
    ...child_modules.flatMap((child) => inModule(child)),
  ];
  return [
    ...changesIn(plan).flatMap(({ before, after, before_sensitive, after_sensitive }) => [
      { value: before, marks: before_sensitive },
      { value: after, marks: after_sensitive },
    ]),
    ...inModule(plan.prior_state?.values?.root_module),
    ...(plan.action_invocations ?? []).map((action) => ({
      value: dig(action, ['config_values']),
      marks: dig(action, ['config_sensitive']),
    })),
  ];
}

function changesIn({ resource_changes = [], resource_drift = [], output_changes = {} }: MarkedPlan): MarkedChange[] {
  return [...[...resource_changes, ...resource_drift].map(({ change }) => change), ...Object.values(output_changes)];
}

/** Every value that the state marks as sensitive. */
export function secretsInState({ outputs, resources }: MarkedState): string[] {
  return [
    ...resources.flatMap((resource) => resource.instances ?? []).flatMap(secretsInInstance),
    ...Object.values(outputs).flatMap(({ value, sensitive }) => (sensitive ? leavesOf(value) : [])),
  ];
}

/** The strings and heredocs that HCL or JSON text gives to a name. */
function fieldsIn(text: string): { name: string; text: string }[] {
  const field =
    /(?<![\w-])([\w-]{1,100})"?\s{0,100}[=:]\s{0,100}(?:("[^"\\\n]*(?:\\.[^"\\\n]*)*")|<<-?(\w+)\r?\n(.*?)\n[ \t]*\3\b)/gs;
  return [...text.matchAll(field)].map(([, name = '', quoted, , heredoc = '']) => ({
    name,
    text: quoted ? stringsIn(quoted).join('') : heredoc,
  }));
}

/** A field that holds a placeholder of a template or a shell is no secret. */
function secretFieldsIn(text: string): string[] {
  const fields = fieldsIn(text).filter((field) => !/^\$\{?[A-Za-z_.]+\}?$/.test(field.text));
  return fields.flatMap((field) =>
    marksSecret(field.name) ? secretsByName(field.text, field.name) : passwordsIn(field.text),
  );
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
  if (secrets.length === 0) return [];
  const documents = [before, after].map((text) => (/^\s*[[{]/.test(text) ? jsonIn(text) : undefined));
  const inFields = documents.every(Boolean) ? rotated(documents[0], documents[1], known) : [];
  const inPlace = secrets.map((secret) => {
    // Keep only what stood between the same neighbours, such as the password of a URL.
    const at = after.indexOf(secret);
    const head = after.slice(0, at);
    const tail = after.slice(at + secret.length);
    const same = before.startsWith(head) && before.endsWith(tail);
    return same ? before.slice(head.length, before.length - tail.length) : '';
  });
  // If a neighbour has changed too, the structure of the old text still tells its password.
  return [...inPlace, ...inFields, ...secretsByName(before)].filter(Boolean);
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
