import type { ObjectName } from '../backends/store.ts';
import { classOf } from '../model/version.ts';
import type { Journal } from './journal.ts';

/** Keeps the newest `keep` plans, states and other runs, and whatever is running. */
export function prune(journal: Journal, keep: number): void {
  const seen = { plans: 0, states: 0, rest: 0 };
  const kept = journal.runs
    .toReversed()
    .filter(
      (run) => ++seen[classOf(run.version)] <= keep || run.status === 'applying' || run.id === journal.last_change,
    );
  const ids = new Set(kept.map(({ id }) => id));
  // An applied plan answers with the version of its apply, so it cannot outlive that version's report.
  journal.runs = kept.reverse().filter(({ result }) => !result?.run_id || ids.has(result.run_id));
}

/** Every object that a journal still needs. */
export function objectsOf(journal: Journal): ObjectName[] {
  const bundles = [journal.inputs, ...journal.runs.map(({ inputs }) => inputs)];
  return [
    ...journal.runs.flatMap(({ id, objects }) => objects.map((kind) => ({ id, kind }))),
    ...bundles.flatMap((bundle) => (bundle ? [{ id: bundle.id, kind: 'bundle' as const }] : [])),
    ...(journal.unsaved ? [{ id: journal.unsaved.id, kind: 'state' as const }] : []),
  ];
}

export function without(objects: readonly ObjectName[], others: readonly ObjectName[]): ObjectName[] {
  const keyOf = ({ id, kind }: ObjectName): string => `${id}/${kind}`;
  const rest = new Map(objects.map((name) => [keyOf(name), name]));
  for (const name of others) rest.delete(keyOf(name));
  return [...rest.values()];
}
