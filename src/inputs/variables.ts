import { log } from '../concourse/log.ts';
import type { RootModule } from '../config/root-module.ts';
import { scanHcl } from '../config/scanner.ts';
import { parseType } from '../config/variable-type.ts';
import type { Env } from '../model/engine.ts';
import { type Level, type Origin, type Variable, winners } from '../model/variables.ts';
import type { VariableLayer } from '../options/put.ts';
import { Failure, ParseFailure } from '../runtime/failure.ts';
import { canonicalJson, type Fields } from '../runtime/json.ts';
import { LIMITS, overLimit } from '../runtime/limits.ts';
import { getOrAdd } from '../runtime/maps.ts';
import { asDeclared, holdsAmbiguousScalar } from './ambiguous-yaml.ts';
import { parseMap, readText } from './documents.ts';
import { getIn, outputsOf } from './gets.ts';
import { isMounted } from './paths.ts';

const BUILD = [
  'build_id',
  'build_name',
  'build_job_name',
  'build_pipeline_name',
  'build_team_name',
  'atc_external_url',
];

/** Whether every put gives this variable a value by itself. */
export function isGivenByBuild(name: string): boolean {
  return name === 'env_name' || BUILD.includes(name);
}

export type GivenVariable = Variable & {
  /** For a value from a YAML file that is null, or whose reading depends on the variable's type. */
  readonly open?: { readonly file: string; readonly value: unknown };
  /** For a value from YAML or JSON: its file. */
  readonly varFile?: string;
  /** For a value that the put gives by name: what gives it, in the words of a message. */
  readonly setBy?: 'vars' | 'vars_from' | "the environment's name";
};

/**
 * Every value that this put gives to a variable, in rising precedence. `asDeclaredIn` makes them ready for a module.
 * A missing file is an error, except at the levels in `optional`, whose files this put need not have mounted.
 * An output that `vars_from` cannot find is left out, for `settleVariables` to refuse.
 */
export async function readVariables(
  dir: string,
  layers: readonly VariableLayer[],
  envName: string,
  optional: readonly Level[] = [],
): Promise<GivenVariable[]> {
  const build = Object.fromEntries(BUILD.map((name) => [`TF_VAR_${name}`, process.env[name.toUpperCase()] ?? '']));
  const variables: GivenVariable[][] = [
    fromEnv(process.env, 'source'),
    ...layers.map(({ env, level }) => fromEnv(env, level)),
    fromEnv(build, 'build'),
    [{ name: 'env_name', text: envName, form: 'env', origin: 'build', setBy: "the environment's name" }],
    ...layers.map(({ vars, level }) => fromValues(vars, level)),
    ...layers.map((layer) => fromOutputs(dir, layer)),
  ];
  for (const { files, level } of layers) {
    for (const file of files.filter((path) => !optional.includes(level) || isMounted(dir, path))) {
      variables.push(/\.tfvars$/i.test(file) ? fromHcl(dir, file, level) : await fromMap(dir, file, level));
      assertFew(variables.flat(), `var_files: "${file}", with the variables before it,`);
    }
  }
  assertFew(variables.flat(), 'vars');
  return variables.flat();
}

/** Reads each open value by the type that the module declares for it. A null means absent. */
export function asDeclaredIn(variables: readonly GivenVariable[], module: RootModule): Variable[] {
  const warnings = new Map<string, Set<string>>();
  const counting = winners(variables.filter(({ open }) => open?.value !== null));
  const settled = variables.flatMap((given): Variable[] => {
    const { open, varFile, setBy, ...variable } = given;
    if (!open) return [variable];
    const note = (text: string): void => {
      if (module.variables.has(variable.name))
        getOrAdd(warnings, `"${open.file}" ${text}`, () => new Set()).add(variable.name);
    };
    if (open.value === null) {
      note('gives no value to these variables, so each keeps its earlier value or its default');
      return [];
    }
    const value = asDeclared(open.value, parseType(module.variables.get(variable.name)), (scalar) => {
      if (typeof scalar.value !== 'boolean')
        note('has unquoted values such as 0123 or 1.10, which are passed as typed. Put them in quotes');
      else if (counting.get(variable.name) === given) {
        throw new Failure(
          `var_files: "${open.file}" gives the variable "${variable.name}" a bare ${scalar.text} where it takes a string. ` +
            `That can mean "${scalar.text}", or as in YAML 1.1 "${scalar.value}". Write the one that you mean, in quotes.`,
        );
      }
    });
    return [{ ...variable, text: canonicalJson(value) }];
  });
  for (const [text, names] of warnings) log.warn(`var_files: ${text}: ${[...names].join(', ')}.`);
  return settled;
}

function assertFew(variables: readonly Variable[], what: string): void {
  if (variables.length > LIMITS.variables) throw overLimit(what, LIMITS.variables, 'variables');
  if (variables.reduce((sum, { text }) => sum + text.length, 0) > LIMITS.variableBytes) {
    throw overLimit(what, LIMITS.variableBytes, 'MiB of variables');
  }
}

async function fromMap(dir: string, file: string, origin: Origin): Promise<GivenVariable[]> {
  const text = readText(dir, file, 'var_files');
  const values = await parseMap(text, { path: file, option: 'var_files' }, 'both')
    .then((map) => withSoundNames(map, file))
    .catch((error) => {
      if (!(error instanceof ParseFailure && /^[ \t]*[\w-]+[ \t]*=/m.test(text))) throw error;
      throw new ParseFailure(`${error.message} It looks like HCL, which is read only if the name ends in .tfvars.`);
    });
  const names = Object.keys(values);
  if (names.length > LIMITS.variables) throw overLimit(`var_files: "${file}"`, LIMITS.variables, 'variables');
  return names.map((name) => {
    const value = values[name];
    const isOpen = value === null || holdsAmbiguousScalar(value);
    const text = canonicalJson(isOpen ? asDeclared(value, 'other', () => {}) : value);
    return { name, text, form: 'json', origin, varFile: file, ...(isOpen && { open: { file, value } }) };
  });
}

/**
 * A variable that the module does not declare is passed over. So a line that YAML takes for a key with an odd name, such
 * as `a = "b: c"`, or one indented with no-break spaces, would leave its variable at the default.
 */
function withSoundNames(values: Fields, file: string): Fields {
  for (const name of Object.keys(values)) {
    const [character] = /[="]|[^\S ]|\p{Cf}/u.exec(name) ?? [];
    if (!character) continue;
    const code = (character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0');
    const shown = '="'.includes(character) ? character : `the invisible character U+${code}`;
    // The rest of the key may be a secret.
    const [word = ''] = /[\w-]+/.exec(name) ?? [];
    throw new ParseFailure(`var_files: in "${file}", the key "${word}…" holds ${shown}, which no variable's name can.`);
  }
  return values;
}

function fromEnv(env: Env, origin: Origin): Variable[] {
  const given = Object.entries(env).filter(([name]) => name.startsWith('TF_VAR_'));
  return given.map(([name, text = '']) => ({ name: name.slice('TF_VAR_'.length), text, form: 'env', origin }));
}

function fromValues(values: Readonly<Fields>, origin: Origin): GivenVariable[] {
  return Object.entries(values).map(([name, value]) => ({
    name,
    text: canonicalJson(value),
    form: 'json',
    origin,
    setBy: 'vars',
  }));
}

function fromOutputs(dir: string, { outputs = [], level: origin }: VariableLayer): GivenVariable[] {
  return outputs.flatMap(({ variable: name, input, output }): GivenVariable[] => {
    const get = getIn(dir, input);
    const values = get ? outputsOf(dir, get) : {};
    if (!Object.hasOwn(values, output)) return [];
    return [{ name, text: canonicalJson(values[output]), form: 'json', origin, setBy: 'vars_from' }];
  });
}

function fromHcl(dir: string, file: string, origin: Origin): Variable[] {
  const content = readText(dir, file, 'var_files');
  let lines = 0;
  for (const _ of content.matchAll(/\n/g)) {
    if (++lines > LIMITS.tfvarsLines) throw overLimit(`var_files: "${file}"`, LIMITS.tfvarsLines, 'lines');
  }
  const { attributes, blocks } = scanHcl(content, file);
  if (blocks.length > 0) {
    throw new Failure(`${file} holds a block. A variables file holds only lines like name = value.`);
  }
  return [...attributes].map(([name, { text, line }]) => ({ name, text, form: 'hcl', file, line, origin }));
}
