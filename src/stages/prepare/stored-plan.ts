import { readFileSync } from 'node:fs';
import type { Environment } from '../../environment/environment.ts';
import type { PlanFacts, Report } from '../../history/formats/current.ts';
import { findRun } from '../../history/journal.ts';
import type { PlanStatus } from '../../history/plan-status.ts';
import type { Plan, StoredPlan } from '../../model/plan.ts';
import { type PlanJson, variablesIn } from '../../model/plan-json.ts';
import { type Summary, withAddresses } from '../../model/summary.ts';
import { statusText } from '../../render/plan-status.ts';
import { Failure } from '../../runtime/failure.ts';
import { leavesOf, parseJson } from '../../runtime/json.ts';
import { decode, QUOTING } from '../../secrets/escapes.ts';
import { conceal } from '../../secrets/mask.ts';
import { secretsByName, secretsInPlan } from '../../secrets/sources.ts';

/** A stored plan or preview, as the gates judge it. Its JSON is downloaded only if a rule asks for it. */
export async function planOfReport(report: Report, { history }: Environment): Promise<Plan & { stored: StoredPlan }> {
  const { id, time, build, summary, plan } = report;
  const journal = await history.current();
  const run = findRun(journal, id);
  const approvals = [run, findRun(journal, run?.applied_by)].flatMap((each) => each?.approved_by ?? []);
  conceal(secretKeysIn(report));
  let json: Promise<string> | undefined;
  const loadJson = async (): Promise<string> => {
    const file = await history.require({ id, kind: 'plan' }, plan?.json);
    // A policy's message can quote any value in it.
    const parsed = parseJson<PlanJson>(readFileSync(file, 'utf8'));
    conceal([...secretsInPlan(parsed), ...secretsByName(variablesIn(parsed))]);
    conceal(secretVariablesIn(parsed, plan?.secret_leaves ?? {}));
    return file;
  };
  return {
    intent: summary.action ?? 'apply',
    effects: summary,
    json: plan?.json ? () => (json ??= loadJson()) : undefined,
    addresses: plan?.addresses,
    engineVersion: plan?.engine.version,
    source: summary.source,
    components: plan?.components,
    stored: { id, time, build, approvals },
  };
}

/** Fails unless the plan is pending. Returns a warning if there is a newer one. */
export function assertPending(id: string, envName: string, status: PlanStatus): string | undefined {
  const text = statusText(id, envName, status);
  if (status.kind !== 'pending') throw new Failure(text);
  return text;
}

/** The variables that are declared sensitive, and the leaves that `marked` names. */
function secretVariablesIn({ variables = {}, configuration }: PlanJson, marked: PlanFacts['secret_leaves']): string[] {
  return Object.entries(variables).flatMap(([name, { value }]) => {
    const sensitive = configuration?.root_module?.variables?.[name]?.sensitive;
    const places = new Set(marked[name]);
    return leavesOf(value).filter((_, index) => sensitive || places.has(index));
  });
}

/** The keys in addresses that the put which planned has masked. */
function secretKeysIn({ summary, masked_summary: masked }: Report): string[] {
  const keysOf = (of: Summary): string[] => {
    const keys: string[] = [];
    withAddresses(of, (address) => {
      keys.push(...(address.match(/"(?:[^"\\]|\\.)*"/g) ?? []));
      return address;
    });
    return keys;
  };
  const shown = new Set(masked && keysOf(masked));
  return masked ? keysOf(summary).flatMap((key) => (shown.has(key) ? [] : decode(key.slice(1, -1), QUOTING))) : [];
}
