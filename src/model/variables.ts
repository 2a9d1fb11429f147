/** Whether an option was set in `source` or in the put's `params`. */
export type Level = 'source' | 'params';

/** One value given to a variable: as `TF_VAR_name`, as JSON, or as HCL from a line of a `.tfvars` file. */
export type Assignment = { readonly name: string; readonly text: string } & (
  | { readonly form: 'env' | 'json' }
  | { readonly form: 'hcl'; readonly file: string; readonly line: number }
);

/** `configuration` is a default, an automatic variables file, or anything else that the engine found by itself. */
export type Origin = Level | 'build' | 'configuration';

export type Variable = Assignment & {
  readonly origin: Origin;
  /** The text that the user wrote, if `text` is what the engine converted it to. */
  readonly given?: string;
};

/** The assignment that counts for each name: the last one, except that any file beats the environment. */
export function winners<A extends Assignment>(assignments: readonly A[]): Map<string, A> {
  const ordered = [...assignments].sort((a, b) => Number(b.form === 'env') - Number(a.form === 'env'));
  return new Map(ordered.map((assignment) => [assignment.name, assignment]));
}
