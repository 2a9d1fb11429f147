import { log } from '../../concourse/log.ts';
import { readResources } from '../../config/resources.ts';
import { block, hclString } from '../../config/write.ts';
import type { PlanFlags } from '../../engine/args.ts';
import { PlanOutput } from '../../engine/plan-output.ts';
import { GeneratedFiles } from '../../inputs/generated-files.ts';
import { isImportedBy } from '../../inputs/imports.ts';
import { addressesOf, withoutKeys } from '../../model/address.ts';
import type { ShownPlan } from '../../model/plan-json.ts';
import type { State } from '../../model/state.ts';
import { type Prepared, requireWorkdir } from '../prepare/prepare.ts';

/** The engine's saved plan, the text that it printed, and the state that it starts from. */
export interface EnginePlan {
  readonly file: string;
  readonly output: PlanOutput;
  readonly state: State | undefined;
}

/** Fails unless the plan starts from the state that we read. */
export async function runEnginePlan(prepared: Prepared, flags: PlanFlags): Promise<EnginePlan> {
  const { cli, workspace, envName, hint } = requireWorkdir(prepared);
  if (!flags.destroy) writeImports(prepared);
  log.heading(`Planning ${flags.destroy ? 'to destroy ' : ''}"${envName}"`);
  // Only `show` tells which values are sensitive, so everything but progress and errors waits for that.
  const output = new PlanOutput();
  const file = await cli.plan(workspace, flags, output).catch(async (error) => {
    await output.print();
    if (hint) log.line(hint);
    throw error;
  });
  return { file, output, state: await confirmedStart(prepared, file) };
}

/** What a plan would do. It prints nothing, and leaves no plan to apply. */
export async function trialPlan(prepared: Prepared, flags: PlanFlags): Promise<ShownPlan> {
  const { cli, workspace } = requireWorkdir(prepared);
  if (!flags.destroy) writeImports(prepared);
  const file = await cli.plan(workspace, flags);
  await confirmedStart(prepared, file);
  return cli.show(workspace, file);
}

/** Runs `show -json`, and then prints the plan, now that its secrets are known. */
export async function showPlan(
  prepared: Prepared,
  { file, output }: EnginePlan,
): Promise<ShownPlan & { text: string }> {
  const { cli, workspace } = requireWorkdir(prepared);
  const shown = await cli.show(workspace, file);
  return { ...shown, text: await output.print() };
}

async function confirmedStart({ workdir, state }: Prepared, file: string): Promise<State | undefined> {
  return workdir?.check ? workdir.check.ofNewPlan(file, state) : state;
}

/**
 * Turns `import_files` into import blocks, which makes the imports part of the plan. A block would fail the plan if its
 * address is not in the configuration, or if the user has the same block, so those are left out.
 */
function writeImports({ inputs: { configuration }, workdir, put, state }: Prepared): void {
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
  files.writeTo(put.overlay);
}
