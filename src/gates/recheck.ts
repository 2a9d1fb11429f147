import type { PlanJson } from '../model/plan-json.ts';
import type { Finding } from '../model/review.ts';
import { canonicalJson } from '../runtime/json.ts';
import { refusal } from './rule.ts';

export interface Replanned {
  readonly reviewed: PlanJson;
  readonly fresh: PlanJson;
}

/** Compares a stored plan with a fresh one. Planned values are left out, because some differ in every plan. */
export function recheck({ reviewed, fresh }: Replanned): Finding[] {
  const differences = differencesBetween(reviewed, fresh);
  if (differences.length === 0) return [];
  const message = `recheck: the infrastructure has changed since the plan was made. Undo that, or run the plan job again.`;
  return [refusal('recheck', message + differences.map((line) => `\n    ${line}`).join(''))];
}

export function differencesBetween(reviewed: PlanJson, fresh: PlanJson): string[] {
  const then = changesOf(reviewed);
  const now = changesOf(fresh);
  return [...new Set([...then.keys(), ...now.keys()])].flatMap((address) => {
    const old = then.get(address);
    const current = now.get(address);
    if (old?.actions !== current?.actions) {
      return `${address}: reviewed as "${old?.actions ?? 'no change'}", and now needs "${current?.actions ?? 'no change'}"`;
    }
    return canonicalJson(old?.before) === canonicalJson(current?.before)
      ? []
      : `${address}: no longer as the plan saw it`;
  });
}

/** For a refresh-only plan, which has no other changes, the drift is the change. */
function changesOf({
  resource_changes,
  resource_drift = [],
}: PlanJson): Map<string, { actions: string; before: unknown }> {
  const changes = (resource_changes ?? resource_drift).filter(
    ({ mode, address, previous_address = address, change }) =>
      mode === 'managed' && (change.actions.join() !== 'no-op' || change.importing || previous_address !== address),
  );
  return new Map(
    changes.map(({ address, deposed, change }) => [
      deposed ? `${address} (deposed object ${deposed})` : address,
      { actions: change.actions.join(' then '), before: resource_changes ? change.before : change.after },
    ]),
  );
}
