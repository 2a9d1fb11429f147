import type { Outputs } from '../model/state.ts';
import type { Metadata } from '../model/version.ts';
import { asText } from '../runtime/json.ts';
import { MASK } from '../secrets/mask.ts';
import { secrets } from '../secrets/step.ts';

/** Long values are cut, because Concourse's web page shows them all. A get's files have the whole values. */
const LONGEST = 4096;

/** Metadata is public, and Concourse never redacts it. */
export function metadataOf(facts: Readonly<Record<string, string | undefined>>, outputs: Outputs = {}): Metadata {
  const shown = Object.entries(outputs).map(([name, { value, sensitive }]) => ({
    name,
    value: sensitive ? MASK : shorten(asText(secrets.maskValue(value))),
  }));
  const ours = Object.entries(facts).flatMap(([name, value]) =>
    value && !Object.hasOwn(outputs, name) ? [{ name, value: shorten(value) }] : [],
  );
  return [...shown, ...ours];
}

function shorten(text: string): string {
  return text.length > LONGEST ? `${text.slice(0, LONGEST).replace(/\p{Surrogate}$/u, '')}…` : text;
}
