import { cpSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { log } from '../../concourse/log.ts';
import { listFiles } from '../../inputs/files.ts';
import type { PlanJson } from '../../model/plan-json.ts';
import type { State } from '../../model/state.ts';
import type { Summary } from '../../model/summary.ts';
import { scratchDirectory } from '../../runtime/scratch.ts';
import type { Checkout } from '../prepare/checkout.ts';
import { trialPlan } from './engine-plan.ts';

/** For `guard.recheck`: plans again from a stored plan's files, with the scope and the imports that it had. */
export async function replan(
  checkout: Checkout,
  state: State | undefined,
  { action, scope }: Summary,
  { resource_changes: changes = [] }: PlanJson,
): Promise<PlanJson> {
  const imports = new Map(
    changes.flatMap(({ address, change }) => (change.importing?.id ? [[address, change.importing.id]] : [])),
  );
  const configuration = checkout.configuration && { ...checkout.configuration, imports };
  log.heading('Planning again, to see whether the reviewed plan still fits');
  const flags = {
    destroy: action === 'destroy',
    targets: scope?.targets,
    replace: scope?.replace,
    refreshOnly: scope?.refresh_only,
  };
  return (await keepingFiles(checkout, () => trialPlan({ ...checkout, configuration }, state, flags))).json;
}

/** Planning can write files, as `archive_file` does. The apply must have those of the reviewed plan, and no others. */
async function keepingFiles<T>({ dir, selection }: Checkout, work: () => Promise<T>): Promise<T> {
  const files = (): string[] =>
    listFiles(dir, selection).flatMap(({ path, directory, link }) => (directory || link ? [] : path));
  const stamp = (path: string): bigint | undefined =>
    statSync(join(dir, path), { bigint: true, throwIfNoEntry: false })?.ctimeNs;
  const [copy, before] = [scratchDirectory('reviewed'), new Map(files().map((path) => [path, stamp(path)]))];
  for (const path of before.keys()) cpSync(join(dir, path), join(copy, path));
  const result = await work();
  for (const path of files()) if (!before.has(path)) rmSync(join(dir, path));
  for (const [path, old] of before) if (stamp(path) !== old) cpSync(join(copy, path), join(dir, path));
  return result;
}
