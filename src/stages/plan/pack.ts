import { statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { moduleCalls } from '../../config/modules.ts';
import { assertBundleFits, type BundleFacts, packBundle } from '../../history/bundle.ts';
import type { StoredTask } from '../../history/formats/current.ts';
import { inputOf, listFiles } from '../../inputs/files.ts';
import { isInside } from '../../inputs/paths.ts';
import { effective, variablesToSave } from '../../inputs/saved-variables.ts';
import type { Env } from '../../model/engine.ts';
import type { PlanJson } from '../../model/plan-json.ts';
import type { Task } from '../../options/schema-provisioning.ts';
import type { Inputs } from '../prepare/inputs.ts';

/** Refuses files that are too large to store, before any time is spent on planning. */
export function assertStorable({ dir, selection }: Inputs): void {
  assertBundleFits(listFiles(dir, selection));
}

/** Packs the inputs as they are after planning, so that files made at plan time are included. Resolves to the bundle's file. */
export async function packInputs(
  inputs: Inputs,
  env: Env,
  planFile: string | undefined,
  json: Promise<PlanJson | undefined>,
): Promise<string> {
  const { dir, configuration, provisioning } = inputs;
  const selection = {
    ...inputs.selection,
    roots: [...new Set([...inputs.selection.roots, ...modulesElsewhere(inputs)])],
  };
  const entries = listFiles(dir, selection);
  assertBundleFits([...entries, ...(planFile ? [{ path: 'the plan itself', size: statSync(planFile).size }] : [])]);

  const given = configuration ? [...effective(configuration.variables, configuration.module).keys()] : [];
  const facts = json.then(
    (plan): BundleFacts => ({
      root: configuration?.root,
      selection,
      variables: configuration ? variablesToSave(configuration.variables, configuration.module, plan) : [],
      provisioning: { ...provisioning, tasks: provisioning.tasks.map(asStored) },
      plugin_dir: configuration?.initFlags.pluginDir,
      unstored: {
        env: Object.keys(env).filter((name) => !name.startsWith('TF_VAR_')),
        ephemeral: given.filter((name) => configuration?.module.variables.get(name)?.ephemeral),
      },
    }),
  );
  return packBundle(dir, entries, planFile, facts);
}

/** The directories of modules that lie in another input than the root module. */
export function modulesElsewhere({ dir, configuration }: Inputs): string[] {
  if (!configuration) return [];
  const own = join(dir, inputOf(configuration.root));
  const dirs = new Set(moduleCalls(join(dir, configuration.root)).map((call) => call.dir));
  return [...dirs].filter((each) => isInside(dir, each) && !isInside(own, each)).map((each) => relative(dir, each));
}

/** Stops compiling if tasks gain an option that the stored format lacks. An older release would ignore that option. */
function asStored(task: Task & { [Key in Exclude<keyof Task, keyof StoredTask>]?: never }): StoredTask {
  return task;
}
