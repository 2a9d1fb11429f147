import { scratchFile } from '../runtime/scratch.ts';

/** One way in which a variable was given a value. */
export type Assignment = { readonly name: string; readonly text: string } & (
  | { readonly form: 'env' | 'json' }
  | { readonly form: 'hcl'; readonly file: string; readonly line: number }
);

export interface VariableFiles {
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  /** The user's name for each file, for the engine's errors. */
  readonly names: ReadonlyMap<string, string>;
}

/** The assignment that counts for each name: the last, with any file winning over the environment. */
export function winners<A extends Assignment>(assignments: readonly A[]): Map<string, A> {
  const ordered = [...assignments].sort((a, b) => Number(b.form === 'env') - Number(a.form === 'env'));
  return new Map(ordered.map((assignment) => [assignment.name, assignment]));
}

/** Values reach the engine in private files or its environment, never in its arguments. */
export function writeVariables(assignments: readonly Assignment[]): VariableFiles {
  const json: string[] = [];
  const hcl = new Map<string, string[]>();
  for (const assignment of winners(assignments).values()) {
    const { name, text } = assignment;
    if (assignment.form === 'json') json.push(`${JSON.stringify(name)}: ${text}`);
    if (assignment.form !== 'hcl') continue;
    // Each stays on its own line, so that an error points at the right place in the user's file.
    const lines = hcl.get(assignment.file) ?? [];
    for (const [offset, line] of `${name} = ${text}`.split('\n').entries()) lines[assignment.line - 1 + offset] = line;
    hcl.set(assignment.file, lines);
  }

  const names = new Map<string, string>();
  // An error quotes a whole line, so no two variables share one.
  if (json.length > 0) names.set(scratchFile('vars.tfvars.json', `{\n${json.join(',\n')}\n}\n`), 'vars or var_files');
  for (const [file, lines] of hcl) names.set(scratchFile('file.tfvars', `${lines.join('\n')}\n`), file);
  const fromEnv = assignments.filter(({ form }) => form === 'env');
  return {
    args: [...names.keys()].map((path) => `-var-file=${path}`),
    env: Object.fromEntries(fromEnv.map(({ name, text }) => [`TF_VAR_${name}`, text])),
    names,
  };
}
