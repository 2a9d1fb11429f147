import { jsonIn, leavesOf } from '../runtime/json.ts';
import { Masker } from './mask.ts';
import { secretsByName } from './sources.ts';

/** The secrets in saved variables. `noted` is what the put that saved them knew to be secret. Release 0.1 noted nothing. */
export function secretsOfSaved(
  variables: readonly { name: string; value: unknown }[],
  noted: readonly string[],
): string[] {
  const masker = new Masker();
  masker.conceal([...noted, ...variables.flatMap(({ name, value }) => secretsByName(value, name))]);
  const whole = masker.within(variables.map(({ value }) => value));
  // The state may hold only a field of a secret that is JSON.
  return [...whole, ...whole.flatMap((secret) => (/^\s*[{[]/.test(secret) ? leavesOf(jsonIn(secret)) : []))];
}
