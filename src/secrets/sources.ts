import { stripVTControlCharacters } from 'node:util';
import { MASK, redact, SHORTEST_SECRET } from '../concourse/log.ts';
import type { RootModule } from '../config/root-module.ts';
import type { Assignment } from '../engine/variables.ts';
import type { PlanJson } from '../model/plan-json.ts';
import { dig, leavesOf, parseJson } from '../runtime/json.ts';

const ESC = '\u001b';
const COLOUR = `(?:${ESC}\\[[\\d;]*m)*`;
/** A string or number where the engine prints a value: after `=` or `->`, or as an element of a list. */
const VALUE = new RegExp(
  `((?:(?:=|->)${COLOUR} |^\\s*${COLOUR}(?:[-+]${COLOUR} )?)${COLOUR})("(?:[^"\\\\]|\\\\.)*"|-?\\d[\\d.]*)(?=${COLOUR}(?:,|$| ${COLOUR}(?:->|#)))`,
  'g',
);

/**
 * The engine can print a sensitive value: an updated `terraform_data` shows its old `output`.
 * This masks whole values by looking them up, which costs the same for any number of secrets.
 */
export function masker(secrets: readonly string[]): (line: string) => string {
  const values = new Set(secrets.filter((secret) => secret !== ''));
  const lines = secrets.filter((secret) => secret.includes('\n')).flatMap((secret) => secret.split('\n'));
  const heredocLines = new Set(lines.map((line) => line.trim()).filter(({ length }) => length >= SHORTEST_SECRET));
  return (line) => {
    if (values.size === 0) return redact(line);
    const content = heredocLines.size > 0 ? stripVTControlCharacters(line).trim() : '';
    const leaked = [content, content.replace(/^[-+] +/, '')].find((text) => heredocLines.has(text));
    if (leaked) return line.replace(leaked, MASK);
    return redact(line.replace(VALUE, (whole, before, token) => (values.has(unquoted(token)) ? before + MASK : whole)));
  };
}

/** The values of sensitive and ephemeral variables, as far as they can be told before the engine has read them. */
export function givenSecrets(variables: readonly Assignment[], module: RootModule): string[] {
  return variables.flatMap(({ name, form, text }) => {
    const declared = module.variables.get(name);
    if (!declared?.sensitive && !declared?.ephemeral) return [];
    if (form === 'json') return leavesOf(parseJson(text));
    return [text.replace(/^<<.*\n|\n.*$/g, ''), ...(text.match(/"(?:[^"\\]|\\.)*"/g) ?? [])].map(unquoted);
  });
}

export function variableSecrets(plan: PlanJson, module: RootModule): string[] {
  return Object.entries(plan.variables ?? {}).flatMap(([name, { value }]) =>
    module.variables.get(name)?.sensitive ? leavesOf(value) : [],
  );
}

/** Every value that the plan marks as sensitive. */
export function markedSecrets(plan: PlanJson): string[] {
  const resources = [...(plan.resource_changes ?? []), ...(plan.resource_drift ?? [])];
  const changes = [...resources.map(({ change }) => change), ...Object.values(plan.output_changes ?? {})];
  return changes.flatMap((change) => [
    ...marked(change.before, change.before_sensitive),
    ...marked(change.after, change.after_sensitive),
  ]);
}

function marked(value: unknown, marks: unknown): string[] {
  if (marks === true) return leavesOf(value);
  return Object.entries(marks || {}).flatMap(([key, inner]) => marked(dig(value, [key]), inner));
}

function unquoted(token: string): string {
  try {
    return token.startsWith('"') ? JSON.parse(token) : token;
  } catch {
    return token;
  }
}
