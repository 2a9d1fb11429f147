import { asMap, dig, type Fields, fillIn, mapLeaves } from '../runtime/json.ts';
import type { Step } from './pipeline.ts';

const LOCAL_VARIABLE = /\(\(\.:([^()]+)\)\)/g;

/** A step's fields for each round of the `across` around it. Variables whose values are not in the file stay as they are. */
export function roundsOf({ fields, across }: Step): Fields[] {
  let rounds: Fields[] = [{}];
  for (const { name, values } of across) {
    if (values) rounds = rounds.flatMap((round) => values.map((value) => ({ ...round, [name]: value })));
  }
  return rounds.map((round) => {
    const lookUp = (name: string): unknown => dig(round, name.trim().split('.')) ?? `((.:${name}))`;
    return asMap(mapLeaves(fields, (leaf) => fillIn(leaf, LOCAL_VARIABLE, lookUp)));
  });
}

/** Whether the step runs more than once in a build. A list that is not in the file is taken to have several values. */
export function repeats({ across }: Step): boolean {
  return across.some(({ values }) => !values || values.length > 1);
}
