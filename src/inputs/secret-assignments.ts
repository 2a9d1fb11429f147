// The secrets in the variables files that are stored among a bundle's files.
import { chmodSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { assignmentsIn, type RootModule } from '../config/root-module.ts';
import type { Assignment } from '../model/variables.ts';
import { Failure, unlessThrown } from '../runtime/failure.ts';
import { isFile } from '../runtime/files.ts';
import type { IsHeld } from '../secrets/held.ts';
import { secretsInVariable } from '../secrets/sources.ts';
import { secrets } from '../secrets/step.ts';
import { isInside } from './paths.ts';
import { givenValue } from './saved-variables.ts';

/** Those of the paths that the engine could read variables from. The examples in downloaded modules are public. */
export function variablesFilesAmong(paths: readonly string[], named: readonly string[]): string[] {
  return paths.filter(
    (path) => named.includes(path) || (/\.tfvars(\.json)?$/i.test(path) && !path.includes('/.terraform/')),
  );
}

export function assignsSecret(dir: string, path: string, module: RootModule): boolean {
  return readIfSound(dir, path).some((assignment) => secretsOf(assignment, module).length > 0);
}

/** Rewrites a variables file without the assignments whose secrets are not held. A link out of `dir` is not followed. */
export function removeSecrets(dir: string, path: string, module: RootModule, isHeld: IsHeld): void {
  const file = join(dir, path);
  const all = readIfSound(dir, path);
  const removed = new Set(all.filter((assignment) => !secretsOf(assignment, module).every(isHeld)));
  if (removed.size === 0 || !isInside(dir, realpathSync(file))) return;
  const kept = all.filter((assignment) => !removed.has(assignment));
  const text = path.endsWith('.json')
    ? `{\n${kept.map(({ name, text }) => `${JSON.stringify(name)}: ${text}`).join(',\n')}\n}\n`
    : kept.map(({ name, text }) => `${name} = ${text}\n`).join('');
  const { mode } = statSync(file);
  chmodSync(file, 0o600);
  writeFileSync(file, text);
  chmodSync(file, mode);
}

/** The file may be another environment's, whose values this put has not been given. */
function secretsOf(assignment: Assignment, { sensitive, ephemeral }: RootModule): string[] {
  const isMarked = sensitive.has(assignment.name) || ephemeral.has(assignment.name);
  return [...secretsInVariable(assignment, isMarked), ...secrets.within(givenValue(assignment))].filter(
    (secret) => secret.trim() !== '',
  );
}

/** A file that does not parse gives no variables to anybody. */
function readIfSound(dir: string, path: string): Assignment[] {
  if (!isFile(join(dir, path))) return [];
  return unlessThrown(Failure, () => assignmentsIn(dir, path)) ?? [];
}
