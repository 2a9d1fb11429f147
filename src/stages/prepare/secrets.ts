// Hands over all that a put knows to be secret before the engine plans.

import { readdirSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { orWarn } from '../../concourse/log.ts';
import { configurationFiles, moduleCalls } from '../../config/modules.ts';
import { declaredNames } from '../../config/names.ts';
import { ownValues } from '../../config/root-module.ts';
import { engineEnv } from '../../engine/spawn.ts';
import { variableFlagsOf } from '../../engine/user-flags.ts';
import type { Environment } from '../../environment/environment.ts';
import { loadManifest } from '../../history/bundle.ts';
import { givenValue } from '../../inputs/saved-variables.ts';
import type { EngineKind } from '../../model/engine.ts';
import { winners } from '../../model/variables.ts';
import type { PutSettings } from '../../options/put.ts';
import { SENSITIVE_FILE } from '../../render/get-files.ts';
import { textIfAny } from '../../runtime/files.ts';
import { jsonIn } from '../../runtime/json.ts';
import { heldBy, valuesInState } from '../../secrets/held.ts';
import { marksSecret } from '../../secrets/names.ts';
import { secretsOfSaved } from '../../secrets/saved.ts';
import { secrets } from '../../secrets/step.ts';
import type { Baseline } from './baseline.ts';
import { flagVariables, withFlagVariables } from './flag-variables.ts';
import type { Inputs } from './inputs.ts';

/**
 * The sensitive outputs of every get of this resource type that is among the inputs, or that `var_files` or `vars_from` names.
 * They are read first of all, because stored files may displace those inputs.
 */
export function learnFetchedOutputs({ dir, variables }: PutSettings): void {
  const places = [
    ...readdirSync(dir),
    ...variables.flatMap(({ files, outputs = [] }) => [...files.map(dirname), ...outputs.map(({ input }) => input)]),
  ];
  secrets.fromGets(places.map((place) => jsonIn(textIfAny(resolve(dir, place, SENSITIVE_FILE)))));
}

export function learnInputs({ configuration, provisioning }: Inputs, put: PutSettings): void {
  const environments = provisioning.tasks.map(({ env }) => env);
  if (!configuration) {
    secrets.fromInputs({ variables: [], environments, names: () => [] });
    return;
  }
  const { module } = configuration;
  const { engine, env } = put.source;
  const root = resolve(put.dir, configuration.root);
  const isMarked = (name: string): boolean => module.sensitive.has(name) || module.ephemeral.has(name);
  const anySecret = [...module.variables.keys()].some((name) => isMarked(name) || marksSecret(name));
  // A provisioner can print the flags of any command.
  const flagged = flagVariables(put, root, variableFlagsOf(engineEnv(env), 'init', 'plan', 'apply', 'destroy'));
  const variables = [...configuration.variables, ...flagged, ...(anySecret ? ownValues(root, engine) : [])];
  secrets.fromInputs({
    variables: variables.map((variable) => ({ ...variable, marked: isMarked(variable.name) })),
    environments,
    names: () => declaredNames(root, engine),
  });
  learnSources([root], engine);
}

/** For after `init`, which finds the modules that the root module calls. */
export function learnModules(root: string, engine: EngineKind): void {
  const dirs = new Set(moduleCalls(root).map(({ dir }) => dir));
  dirs.delete(root);
  learnSources([...dirs], engine);
}

/**
 * A diff shows old values, which today's variables may no longer tell to be secret. The saved inputs still know them.
 * Stored files need none of this, because their own bundle has told them.
 */
export async function learnEarlierSecrets(
  { configuration }: Inputs,
  put: PutSettings,
  { history }: Environment,
  { journal: { inputs }, state }: Baseline,
): Promise<string[]> {
  if (configuration?.from !== 'mounted' || !inputs || inputs.has_secrets === false || !state) return [];
  const warning = 'Could not read the saved inputs, so a secret that only they know is not masked';
  const manifest = await orWarn(warning, () => loadManifest(history, inputs));
  if (!manifest) return [];
  // Of a variable that is given as before, today's configuration says whether it is a secret.
  const { root, variables } = configuration;
  const own = ownValues(resolve(put.dir, root), put.source.engine);
  const today = new Map([...winners(own), ...winners(withFlagVariables(variables, put, root))]);
  const changed = manifest.variables.filter(({ name, text, given = text }) => today.get(name)?.text !== given);
  const found = secretsOfSaved(
    changed.map((variable) => ({ ...variable, value: givenValue(variable) })),
    manifest.secrets,
  );
  const earlier = [...new Set([...found, ...(manifest.earlier_secrets ?? [])])];
  const held = earlier.length === 0 ? [] : earlier.filter(heldBy(valuesInState(state.text)));
  secrets.fromStored({ secrets: held });
  return held;
}

function learnSources(dirs: readonly string[], engine: EngineKind): void {
  for (const dir of dirs) {
    for (const name of configurationFiles(dir, engine)) secrets.fromSource(textIfAny(resolve(dir, name)));
  }
}
