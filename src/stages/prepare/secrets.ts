// Hands over all that a put knows to be secret before the engine starts.

import { readdirSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { declaredNames } from '../../config/names.ts';
import { ownValues } from '../../config/root-module.ts';
import type { PutSettings } from '../../options/put.ts';
import { SENSITIVE_FILE } from '../../render/get-files.ts';
import { textIfAny } from '../../runtime/files.ts';
import { jsonIn } from '../../runtime/json.ts';
import { marksSecret } from '../../secrets/names.ts';
import { secrets } from '../../secrets/step.ts';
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

export function learnInputs({ configuration, provisioning }: Inputs, { dir, source }: PutSettings): void {
  const environments = provisioning.tasks.map(({ env }) => env);
  if (!configuration) {
    secrets.fromInputs({ variables: [], environments, names: () => [] });
    return;
  }
  const { module } = configuration;
  const root = resolve(dir, configuration.root);
  const isMarked = (name: string): boolean => module.sensitive.has(name) || module.ephemeral.has(name);
  const anySecret = [...module.variables.keys()].some((name) => isMarked(name) || marksSecret(name));
  const variables = [...configuration.variables, ...(anySecret ? ownValues(root, source.engine) : [])];
  secrets.fromInputs({
    variables: variables.map((variable) => ({ ...variable, marked: isMarked(variable.name) })),
    environments,
    names: () => declaredNames(root, source.engine),
  });
}
