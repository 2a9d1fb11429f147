import { log } from '../../concourse/log.ts';
import { readResources } from '../../config/resources.ts';
import { block, hclString } from '../../config/write.ts';
import type { PlanFlags } from '../../engine/args.ts';
import { PlanOutput } from '../../engine/plan-output.ts';
import { GeneratedFiles } from '../../inputs/generated-files.ts';
import { isImportedBy } from '../../inputs/imports.ts';
import { addressesOf, withoutKeys } from '../../model/address.ts';
import { type ShownPlan, variablesIn } from '../../model/plan-json.ts';
import type { State } from '../../model/state.ts';
import { leavesOf } from '../../runtime/json.ts';
import { conceal } from '../../secrets/mask.ts';
import { secretsByName, secretsInPlan } from '../../secrets/sources.ts';
import { type Checkout, requireWorkdir } from '../prepare/checkout.ts';

/** The engine's saved plan, and the text that it printed. */
export interface EnginePlan {
  readonly file: string;
  readonly output: PlanOutput;
}

export async function runEnginePlan(
  checkout: Checkout,
  state: State | undefined,
  flags: PlanFlags,
): Promise<EnginePlan> {
  const { cli, workspace, envName } = requireWorkdir(checkout);
  if (!flags.destroy) writeImports(checkout, state);
  log.heading(`Planning ${flags.destroy ? 'to destroy ' : ''}"${envName}"`);
  // Only `show` tells which values are sensitive, so everything but progress and errors waits for that.
  const output = new PlanOutput();
  try {
    return { file: await cli.plan(workspace, flags, output), output };
  } catch (error) {
    await output.print();
    if (checkout.workdir?.hint) log.line(checkout.workdir.hint);
    throw error;
  }
}

/** What a plan would do. It prints nothing, and leaves no plan to apply. */
export async function trialPlan(checkout: Checkout, state: State | undefined, flags: PlanFlags): Promise<ShownPlan> {
  const { cli, workspace } = requireWorkdir(checkout);
  if (!flags.destroy) writeImports(checkout, state);
  const shown = await cli.show(workspace, await cli.plan(workspace, flags));
  conceal(secretsInPlan(shown.json));
  return shown;
}

/** Runs `show -json`, and then prints the plan, now that its secrets are known. */
export async function showPlan(
  checkout: Checkout,
  { file, output }: EnginePlan,
): Promise<ShownPlan & { text: string }> {
  const { cli, workspace } = requireWorkdir(checkout);
  const { json, jsonFile } = await cli.show(workspace, file);

  for (const [name, value] of Object.entries(variablesIn(json))) {
    conceal(checkout.configuration?.module.sensitive.has(name) ? leavesOf(value) : secretsByName(value, name));
  }
  conceal(secretsInPlan(json));
  return { json, jsonFile, text: await output.print() };
}

/**
 * Turns `import_files` into import blocks, which makes the imports part of the plan. A block would fail the plan if its
 * address is not in the configuration, or if the user has the same block, so those are left out.
 */
function writeImports({ configuration, workdir, overlay }: Checkout, state: State | undefined): void {
  if (!workdir || !configuration?.imports.size) return;
  const present = new Set(addressesOf(state?.instances));
  const declared = new Set(addressesOf(readResources(workdir.dir, workdir.engine)));
  const files = new GeneratedFiles();
  for (const [to, id] of configuration.imports) {
    if (present.has(to) || configuration.module.imports.some((own) => isImportedBy(own, to))) continue;
    if (declared.has(withoutKeys(to)))
      files.add(workdir.dir, 'imports.tf', block('import', [], { to, id: hclString(id) }));
    else log.warn(`import_files: ${to} is not in the configuration, so it is not imported.`);
  }
  files.writeTo(overlay);
}
