import { marksAny, type PlanJson } from '../../model/plan-json.ts';
import type { Outputs } from '../../model/state.ts';
import { nearest } from '../../options/hints.ts';
import { Failure } from '../../runtime/failure.ts';
import { asText, fillIn, leavesOf, mapLeaves } from '../../runtime/json.ts';

const REFERENCE = /\$\{\s*output\.([^}]*?)\s*\}/g;
const UNKNOWN = Symbol('known after apply');

/** The value needs an output that only the apply will give. */
export class NotYetKnown extends Error {}

/** The outputs as they will be after a plan. */
export function plannedOutputs(current: Outputs, plan: PlanJson | undefined): Outputs {
  const outputs = { ...current };
  for (const [name, change] of Object.entries(plan?.output_changes ?? {})) {
    const value = marksAny(change.after_unknown) ? UNKNOWN : change.after;
    if (change.actions.includes('delete')) delete outputs[name];
    else outputs[name] = { value, sensitive: marksAny(change.after_sensitive) };
  }
  return outputs;
}

export function outputsNamedIn(value: unknown): string[] {
  return leavesOf(value).flatMap((text) => [...text.matchAll(REFERENCE)].map(([, name = '']) => name));
}

export function assertOutputs(value: unknown, outputs: Outputs, place: string): void {
  for (const name of outputsNamedIn(value).filter((each) => !Object.hasOwn(outputs, each))) {
    throw new Failure(
      `${place} uses the output "${name}", which does not exist or is null. ${nearest(name, Object.keys(outputs))}`.trim(),
    );
  }
}

/** Puts outputs into text. A list or a map becomes canonical JSON. */
export function substituteText(text: string, outputs: Outputs): string {
  return asText(substitute(text, outputs));
}

/** Like `substituteText` all through a value, except that a string which is one reference takes the output's shape. */
export function substitute(value: unknown, outputs: Outputs): unknown {
  return mapLeaves(value, (leaf) => fillIn(leaf, REFERENCE, (name) => read(name, outputs)));
}

function read(name: string, outputs: Outputs): unknown {
  const { value } = outputs[name] ?? {};
  if (value === UNKNOWN) throw new NotYetKnown();
  return value;
}
