// The variables that `-var` and `-var-file` give in TF_CLI_ARGS*. The engine reads those flags itself.
import { relative, resolve } from 'node:path';
import { assignmentsIn } from '../../config/root-module.ts';
import { engineEnv } from '../../engine/spawn.ts';
import { type UserFlag, variableFlagsOf } from '../../engine/user-flags.ts';
import type { Assignment, Variable } from '../../model/variables.ts';
import type { PutSettings } from '../../options/put.ts';
import { ParseFailure } from '../../runtime/failure.ts';
import { isFile, readEngineFile } from '../../runtime/files.ts';
import { jsonIn } from '../../runtime/json.ts';

/** In rising precedence. A file that is not there gives none: the engine refuses that, if it needs the file. */
export function flagVariables(put: PutSettings, root: string, flags = flagsOf(put)): Variable[] {
  const dir = resolve(put.dir, root);
  const params = put.variables.find(({ level }) => level === 'params');
  return flags.flatMap(({ variable, name: flag, value = '' }): Variable[] => {
    const origin = params?.env[variable] === undefined ? 'source' : 'params';
    if (flag === 'var-file') return assignmentsInFile(dir, value).map((each) => ({ ...each, origin }));
    const [name = '', text] = value.split(/=(.*)/s);
    // The engine parses this value as it does that of TF_VAR_name.
    return text === undefined ? [] : [{ name: name.trim(), text, form: 'env', origin }];
  });
}

/** Adds what the flags give, in its place: above the environment, and below `vars` and `var_files`. */
export function withFlagVariables(variables: readonly Variable[], put: PutSettings, root: string): Variable[] {
  const flagged = new Map(flagVariables(put, root).map((variable) => [variable.name, variable]));
  const fromEnv = variables.filter(({ form }) => form === 'env');
  return [...fromEnv, ...flagged.values(), ...variables.filter(({ form }) => form !== 'env')];
}

/** The files of `-var-file` that give one of these variables. */
export function flagFilesGiving(put: PutSettings, root: string, names: ReadonlySet<string>): string[] {
  const gives = (path: string): boolean => assignmentsInFile(put.dir, path).some(({ name }) => names.has(name));
  return names.size === 0 ? [] : flagFiles(put, root).filter((path) => !path.startsWith('../') && gives(path));
}

/** The files of `-var-file`, relative to the put's directory. */
export function flagFiles(put: PutSettings, root: string): string[] {
  const flags = flagsOf(put).filter(({ name }) => name === 'var-file');
  return flags.map(({ value = '' }) => relative(put.dir, resolve(put.dir, root, value)));
}

function assignmentsInFile(dir: string, path: string): Assignment[] {
  const file = resolve(dir, path);
  if (!isFile(file)) return [];
  // We could not tell its secrets.
  if (path.endsWith('.json') && jsonIn(readEngineFile(file, path)) === undefined) {
    throw new ParseFailure(`-var-file: "${path}" is not valid JSON.`);
  }
  return assignmentsIn(dir, path);
}

function flagsOf({ source, rules }: PutSettings): UserFlag[] {
  return variableFlagsOf(engineEnv(source.env), 'init', 'plan', rules.command === 'destroy' ? 'destroy' : 'apply');
}
