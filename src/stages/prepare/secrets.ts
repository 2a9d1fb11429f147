// Tells the masker the secrets that a put has among its inputs.

import { readdirSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { backendSecrets } from '../../backends/credentials.ts';
import { log } from '../../concourse/log.ts';
import { declaredNames } from '../../config/names.ts';
import { ownValues } from '../../config/root-module.ts';
import type { PutSettings } from '../../options/put.ts';
import type { Source } from '../../options/source.ts';
import { SENSITIVE_FILE } from '../../render/get-files.ts';
import { textIfAny } from '../../runtime/files.ts';
import { jsonIn, leavesOf } from '../../runtime/json.ts';
import { conceal, keepReadable } from '../../secrets/mask.ts';
import { marksSecret } from '../../secrets/names.ts';
import { secretsByName, secretsInVariable } from '../../secrets/sources.ts';
import { SHORTEST_SECRET } from '../../secrets/text-set.ts';
import type { Inputs } from './inputs.ts';

/** The sensitive outputs of every get of this resource type that is among the inputs, or that a var_file lies in. */
export function concealFetchedOutputs({ dir, variables }: PutSettings): void {
  const places = [...readdirSync(dir), ...variables.flatMap(({ files }) => files.map(dirname))];
  for (const place of places) conceal(leavesOf(jsonIn(textIfAny(resolve(dir, place, SENSITIVE_FILE)))));
}

/** Also warns of a variable that would carry the backend's secret into the store. */
export function concealInputs({ dir, configuration, provisioning }: Inputs, source: Source): void {
  conceal(secretsByName(provisioning.tasks.map(({ env }) => env)));
  if (!configuration) return;
  const { root, variables, module } = configuration;
  keepReadable(() => declaredNames(resolve(dir, root), source.engine));
  const isMarked = (name: string): boolean => module.sensitive.has(name) || module.ephemeral.has(name);
  const anySecret = [...module.variables.keys()].some((name) => isMarked(name) || marksSecret(name));
  for (const variable of [...variables, ...(anySecret ? ownValues(resolve(dir, root), source.engine) : [])]) {
    conceal(secretsInVariable(variable, isMarked(variable.name)));
  }
  const secrets = backendSecrets(source.backend, source.env).filter(({ length }) => length >= SHORTEST_SECRET);
  const stored = variables.filter(({ name }) => module.variables.has(name) && !module.ephemeral.has(name));
  const leaking = stored.filter(({ text }) => secrets.some((secret) => text.includes(secret)));
  for (const name of new Set(leaking.map((variable) => variable.name))) {
    log.warn(
      `The variable "${name}" holds a secret of the backend, which is therefore stored with the plan. Pass it in env, or declare the variable ephemeral.`,
    );
  }
}
