import { scanHcl } from '../config/scanner.ts';
import type { Level, Origin, Variable } from '../model/variables.ts';
import type { VariableLayer } from '../options/put.ts';
import { Failure } from '../runtime/failure.ts';
import { canonicalJson } from '../runtime/json.ts';
import { readMap, readText } from './documents.ts';
import { isMounted } from './paths.ts';

const BUILD = [
  'build_id',
  'build_name',
  'build_job_name',
  'build_pipeline_name',
  'build_team_name',
  'atc_external_url',
];

/**
 * Every value that this put gives to a variable, in rising precedence.
 * A missing file is an error, except at the levels in `optional`, whose files this put need not have mounted.
 */
export async function readVariables(
  dir: string,
  layers: readonly VariableLayer[],
  envName: string,
  optional: readonly Level[] = [],
): Promise<Variable[]> {
  const build = Object.fromEntries(BUILD.map((name) => [`TF_VAR_${name}`, process.env[name.toUpperCase()] ?? '']));
  const variables = [
    fromEnv(process.env, 'source'),
    ...layers.map(({ env, level }) => fromEnv(env, level)),
    fromEnv({ ...build, TF_VAR_env_name: envName }, 'build'),
    ...layers.map(({ vars, level }) => fromValues(vars, level)),
  ];
  for (const { files, level } of layers) {
    for (const file of files.filter((path) => !optional.includes(level) || isMounted(dir, path))) {
      variables.push(
        /\.tfvars$/i.test(file) ? fromHcl(dir, file, level) : fromValues(await readMap(dir, file, 'var_files'), level),
      );
    }
  }
  return variables.flat();
}

function fromEnv(env: Readonly<Record<string, string | undefined>>, origin: Origin): Variable[] {
  const given = Object.entries(env).filter(([name]) => name.startsWith('TF_VAR_'));
  return given.map(([name, text = '']) => ({ name: name.slice('TF_VAR_'.length), text, form: 'env', origin }));
}

function fromValues(values: Readonly<Record<string, unknown>>, origin: Origin): Variable[] {
  return Object.entries(values).map(([name, value]) => ({ name, text: canonicalJson(value), form: 'json', origin }));
}

function fromHcl(dir: string, file: string, origin: Origin): Variable[] {
  const { attributes, blocks } = scanHcl(readText(dir, file, 'var_files'), file);
  if (blocks.length > 0) {
    throw new Failure(`${file} holds a block. A variables file holds only lines like name = value.`);
  }
  return [...attributes].map(([name, { text, line }]) => ({ name, text, form: 'hcl', file, line, origin }));
}
