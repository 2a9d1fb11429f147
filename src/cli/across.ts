import { asText, dig, isMap, mapValues } from '../runtime/json.ts';
import type { Step } from './pipeline.ts';

const LOCAL_VARIABLE = /\(\(\.:([^()]+)\)\)/g;

/** A step's fields for each round of the `across` around it. Variables whose values are not in the file stay as they are. */
export function roundsOf({ fields, across }: Step): Record<string, unknown>[] {
  let rounds: Record<string, unknown>[] = [{}];
  for (const { name, values } of across) {
    if (values) rounds = rounds.flatMap((round) => values.map((value) => ({ ...round, [name]: value })));
  }
  return rounds.map((round) => mapValues(fields, (value) => fill(value, round)));
}

/** Whether the step runs more than once in a build. A list that is not in the file is taken to have several values. */
export function repeats({ across }: Step): boolean {
  return across.some(({ values }) => !values || values.length > 1);
}

function fill(value: unknown, round: Record<string, unknown>): unknown {
  if (Array.isArray(value)) return value.map((item) => fill(item, round));
  if (isMap(value)) return mapValues(value, (item) => fill(item, round));
  if (typeof value !== 'string') return value;
  const lookUp = (text: string, name = ''): unknown => dig(round, name.trim().split('.')) ?? text;
  const [first] = value.matchAll(LOCAL_VARIABLE);
  if (first?.[0] === value) return lookUp(value, first[1]);
  return value.replace(LOCAL_VARIABLE, (text, name: string) => asText(lookUp(text, name)));
}
