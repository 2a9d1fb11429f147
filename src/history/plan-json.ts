// A plan's stored JSON. It holds the variables, so without `encryption_key` it is whole only while the plan can still run.
import { readFileSync } from 'node:fs';
import { orWarn } from '../concourse/log.ts';
import { type PlanJson, variablesIn } from '../model/plan-json.ts';
import { newId } from '../model/version.ts';
import { isMap, mapValues, parseJson, toJson } from '../runtime/json.ts';
import { scratchFile } from '../runtime/scratch.ts';
import { secrets } from '../secrets/step.ts';
import type { Journal, ObjectRef, Report, Run } from './formats/current.ts';
import type { History } from './history.ts';
import { findRun } from './journal.ts';
import { canStillRun } from './plan-status.ts';
import { loadReport } from './report.ts';
import { dropClearSecrets } from './transitions.ts';

/** The keys under which `show -json` has values. All else is the plan's structure, which a secret may be spelt like. */
const VALUE_KEY =
  /^(value|before|after|default|constant_value|config_values|identity|\w+_identity|importing|message|generated_config)$/;

/** Gives a copy of the file, with every known secret masked. */
export function maskedPlanJson(file: string): string {
  return scratchFile('masked.json', toJson(masked(parseJson(readFileSync(file, 'utf8')), '')));
}

/** Where the JSON of a plan or a preview is now. */
export function planJsonOf({ id, plan }: Report, journal: Journal): ObjectRef {
  const run = findRun(journal, id);
  return (run && !canStillRun(journal, run) && run.masked_plan) || { id, digest: String(plan?.json) };
}

/** Of each plan that is over, gives up the bundle, and puts a masked copy in the place of its JSON. */
export async function removeSecretsOfEndedPlans(history: History): Promise<void> {
  if (history.encrypts || !history.hasWritten) return;
  const journal = await history.current();
  const ended = journal.runs.filter(
    (run) => run.clear_secrets !== false && run.objects.some((kind) => kind !== 'report') && !canStillRun(journal, run),
  );
  const copies = new Map<string, ObjectRef | undefined>();
  for (const run of ended) {
    await orWarn(`Could not remove the secret variables of ${run.id}, so the next put tries again`, async () =>
      copies.set(run.id, await storeMaskedCopy(history, run)),
    );
  }
  if (copies.size === 0) return;
  await orWarn('Could not remove the secret variables of earlier plans, so the next put tries again', () =>
    history.update(dropClearSecrets(copies)),
  );
}

/** Gives nothing if there is no JSON, or no secret in its variables. */
async function storeMaskedCopy(history: History, run: Run): Promise<ObjectRef | undefined> {
  if (!run.objects.includes('plan')) return undefined;
  const { plan } = await loadReport(history, run.id, run.version?.plan_checksum);
  const file = await history.load({ id: run.id, kind: 'plan' }, plan?.json);
  if (!file) return undefined;
  const json = parseJson<PlanJson>(readFileSync(file, 'utf8'));
  secrets.fromPlan(json, plan?.secret_leaves);
  if (!run.clear_secrets && secrets.within(variablesIn(json)).length === 0) return undefined;
  const id = newId();
  return { id, digest: await history.save({ id, kind: 'plan' }, maskedPlanJson(file)) };
}

function masked(value: unknown, parent: string): unknown {
  if (Array.isArray(value)) return value.map((item) => masked(item, parent));
  if (!isMap(value)) return value;
  // These are by name, and a variable or an output can be named like a key of the format.
  const isByName = /^(variables|outputs|output_changes|module_calls)$/.test(parent);
  return mapValues(value, (item, key) => {
    if (isByName) return masked(item, '');
    if (key === 'address' || key === 'previous_address') return typeof item === 'string' ? secrets.mask(item) : item;
    // A resource's `values` are its attributes. Those of a state are a tree of modules.
    const isValue = VALUE_KEY.test(key) || key === 'index' || (key === 'values' && 'address' in value);
    return isValue ? secrets.maskData(item) : masked(item, key);
  });
}
