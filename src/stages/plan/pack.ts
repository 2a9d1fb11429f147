import { statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { moduleCalls } from '../../config/modules.ts';
import type { Workplace } from '../../environment/working-directory.ts';
import { type Manifest, needBundleFits, packBundle } from '../../history/bundle.ts';
import type { Fingerprint } from '../../history/report.ts';
import { inputOf, listFiles } from '../../inputs/files.ts';
import { isInside } from '../../inputs/paths.ts';
import { effective, variablesToSave } from '../../inputs/saved-variables.ts';
import type { PlanJson } from '../../model/plan-json.ts';
import { digest } from '../../runtime/digest.ts';
import { canonicalJson } from '../../runtime/json.ts';
import { digestInput } from '../prepare/mounted-inputs.ts';

/** Packs the inputs as they stand after planning, so that files made at plan time are there. Resolves to the bundle's file. */
export function packInputs(
  place: Workplace,
  planFile: string | undefined,
  json: Promise<PlanJson | undefined>,
): Promise<string> {
  const { put } = place.job;
  const { configuration, provisioning, selection: chosen } = place.inputs;
  const selection = { ...chosen, roots: [...new Set([...chosen.roots, ...modulesElsewhere(place)])] };
  const entries = listFiles(put.dir, selection);
  needBundleFits([...entries, ...(planFile ? [{ path: 'the plan itself', size: statSync(planFile).size }] : [])]);

  const given = configuration ? [...effective(configuration.variables, configuration.module).keys()] : [];
  const manifest = json.then(
    (plan): Manifest => ({
      root: configuration?.root,
      selection,
      variables: configuration ? variablesToSave(configuration.variables, configuration.module, plan) : [],
      provisioning,
      plugin_dir: configuration?.pluginDir,
      unstored: {
        env: Object.keys(put.source.env).filter((name) => !name.startsWith('TF_VAR_')),
        ephemeral: given.filter((name) => configuration?.module.variables.get(name)?.ephemeral),
      },
    }),
  );
  return packBundle(put.dir, entries, planFile, manifest);
}

export async function fingerprintOf(place: Workplace): Promise<Fingerprint | undefined> {
  const { configuration, mountedDigest } = place.inputs;
  if (!configuration || !mountedDigest) return undefined;
  const { root, module, variables } = configuration;
  const files = { [inputOf(root)]: mountedDigest };
  for (const path of modulesElsewhere(place)) files[path] = await digestInput(place.job.put.dir, path, root);
  const users = [...effective(variables, module).values()].filter(
    ({ name, origin }) => origin !== 'build' && !module.variables.get(name)?.ephemeral,
  );
  return {
    root,
    files,
    variables: digest(canonicalJson(Object.fromEntries(users.map(({ name, text }) => [name, text])))),
  };
}

/** The directories of modules that lie in another input than the root module. */
function modulesElsewhere({ job: { put }, inputs: { configuration } }: Workplace): string[] {
  if (!configuration) return [];
  const own = join(put.dir, inputOf(configuration.root));
  const dirs = moduleCalls(join(put.dir, configuration.root)).map(({ dir }) => dir);
  return [...new Set(dirs)]
    .filter((dir) => isInside(put.dir, dir) && !isInside(own, dir))
    .map((dir) => relative(put.dir, dir));
}
