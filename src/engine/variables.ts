import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { generatedName } from '../inputs/overlay.ts';
import { type Assignment, winners } from '../model/variables.ts';
import { getOrAdd } from '../runtime/maps.ts';
import { scratchFile } from '../runtime/scratch.ts';

/** Variables in the form in which the engine takes them. */
export interface VariableFiles {
  /** Each file that we wrote, with the name that the user knows it by. */
  readonly files: ReadonlyMap<string, string>;
  readonly env: Readonly<Record<string, string>>;
}

/** Values reach the engine in private files or in its environment, never in its arguments. */
export function writeVariables(assignments: readonly Assignment[]): VariableFiles {
  const json: string[] = [];
  const hcl = new Map<string, string[]>();
  for (const assignment of winners(assignments).values()) {
    const { name, text } = assignment;
    if (assignment.form === 'json') json.push(`${JSON.stringify(name)}: ${text}`);
    if (assignment.form !== 'hcl') continue;
    // Keep each variable on its original line, so that an error points at the right place in the user's file.
    const lines = getOrAdd(hcl, assignment.file, () => []);
    for (const [offset, line] of `${name} = ${text}`.split('\n').entries()) lines[assignment.line - 1 + offset] = line;
  }

  const files = new Map<string, string>();
  // The engine's errors quote a whole line, so each variable gets a line of its own.
  if (json.length > 0) files.set(scratchFile('vars.tfvars.json', `{\n${json.join(',\n')}\n}\n`), 'vars or var_files');
  for (const [file, lines] of hcl) files.set(scratchFile('file.tfvars', `${lines.join('\n')}\n`), file);
  const fromEnv = assignments.filter(({ form }) => form === 'env');
  return { files, env: Object.fromEntries(fromEnv.map(({ name, text }) => [`TF_VAR_${name}`, text])) };
}

let links = 0;

/**
 * Runs `work` while these files are automatic variables files of `dir`. Module sources and encryption settings can use
 * variables, so any command may need them. Which commands take `-var-file` differs from one version to the next.
 */
export async function withAutomatic<T>(dir: string, files: readonly string[], work: () => Promise<T>): Promise<T> {
  const paths: string[] = [];
  try {
    for (const file of files) {
      const name = generatedName(
        `${String(++links).padStart(6, '0')}.auto.tfvars${file.endsWith('.json') ? '.json' : ''}`,
      );
      symlinkSync(file, join(dir, name));
      paths.push(join(dir, name));
    }
    return await work();
  } finally {
    for (const path of paths) rmSync(path, { force: true });
  }
}
