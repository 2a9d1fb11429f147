import { readFileSync } from 'node:fs';
import type { Environment } from '../../environment/environment.ts';
import type { Report } from '../../history/formats/current.ts';
import { findRun } from '../../history/journal.ts';
import type { PlanStatus } from '../../history/plan-status.ts';
import type { Plan, StoredPlan } from '../../model/plan.ts';
import type { PlanJson } from '../../model/plan-json.ts';
import { statusText } from '../../render/plan-status.ts';
import { Failure } from '../../runtime/failure.ts';
import { leavesOf, mapValues, parseJson } from '../../runtime/json.ts';
import { conceal } from '../../secrets/mask.ts';
import { secretsByName, secretsInPlan } from '../../secrets/sources.ts';

/** A stored plan or preview, as the gates judge it. Its JSON is downloaded only if a rule asks for it. */
export async function planOfReport(report: Report, { history }: Environment): Promise<Plan & { stored: StoredPlan }> {
  const { id, time, build, summary, plan } = report;
  const journal = await history.current();
  const run = findRun(journal, id);
  const approvals = [run, findRun(journal, run?.applied_by)].flatMap((each) => each?.approved_by ?? []);
  let json: Promise<string> | undefined;
  const loadJson = async (): Promise<string> => {
    const file = await history.require({ id, kind: 'plan' }, plan?.json);
    // A policy's message can quote any value in it.
    const parsed = parseJson<PlanJson>(readFileSync(file, 'utf8'));
    conceal([...secretsInPlan(parsed), ...secretsByName(mapValues(parsed.variables ?? {}, ({ value }) => value))]);
    conceal(sensitiveVariablesIn(parsed));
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

function sensitiveVariablesIn({ variables = {}, configuration }: PlanJson): string[] {
  const declared = Object.entries(configuration?.root_module?.variables ?? {});
  return declared.flatMap(([name, { sensitive }]) => (sensitive ? leavesOf(variables[name]?.value) : []));
}
