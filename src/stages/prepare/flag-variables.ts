// The variables that `-var` and `-var-file` give in TF_CLI_ARGS*. The engine reads those flags itself.
import { relative, resolve } from 'node:path';
import { assignmentsIn } from '../../config/root-module.ts';
import { engineEnv } from '../../engine/spawn.ts';
import { type UserFlag, variableFlagsOf } from '../../engine/user-flags.ts';
import type { Variable } from '../../model/variables.ts';
import type { PutSettings } from '../../options/put.ts';
import { isFile } from '../../runtime/files.ts';

/** In rising precedence. A file that is not there gives none: the engine refuses that, if it needs the file. */
export function flagVariables(put: PutSettings, root: string): Variable[] {
  const dir = resolve(put.dir, root);
  return flagsOf(put).flatMap(({ name: flag, value = '' }): Variable[] => {
    if (flag === 'var-file') {
      return isFile(resolve(dir, value))
        ? assignmentsIn(dir, value).map((each) => ({ ...each, origin: 'source' }))
        : [];
    }
    const [name = '', text] = value.split(/=(.*)/s);
    // The engine parses this value as it does that of TF_VAR_name.
    return text === undefined ? [] : [{ name: name.trim(), text, form: 'env', origin: 'source' }];
  });
}

/** The files of `-var-file`, relative to the put's directory. */
export function flagFiles(put: PutSettings, root: string): string[] {
  const flags = flagsOf(put).filter(({ name }) => name === 'var-file');
  return flags.map(({ value = '' }) => relative(put.dir, resolve(put.dir, root, value)));
}

function flagsOf({ source, rules }: PutSettings): UserFlag[] {
  return variableFlagsOf(engineEnv(source.env), 'init', 'plan', rules.command === 'destroy' ? 'destroy' : 'apply');
}
