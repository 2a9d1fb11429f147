// How the variables reach the engine's commands.
import { randomUUID } from 'node:crypto';
import { existsSync, rmSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { GENERATED } from '../inputs/overlay.ts';
import type { EngineKind, Env } from '../model/engine.ts';
import { type Assignment, winners } from '../model/variables.ts';
import { getOrAdd } from '../runtime/maps.ts';
import { scratchFile } from '../runtime/scratch.ts';
import { type TypedCommand, type UserFlag, variableFlagsOf } from './user-flags.ts';

/** Variables in the form in which the engine takes them. */
interface VariableFiles {
  /** Each file that we wrote, with the name that the user knows it by. */
  readonly files: ReadonlyMap<string, string>;
  readonly env: Readonly<Record<string, string>>;
}

interface Settings {
  readonly dir: string;
  readonly assignments: readonly Assignment[];
  readonly ephemeral: ReadonlySet<string>;
  /** Holds the user's `-var` and `-var-file` flags. */
  readonly env: Env;
}

export class EngineVariables {
  readonly written: VariableFiles;

  constructor(private readonly settings: Settings) {
    this.written = writeVariables(settings.assignments);
  }

  /** The user's flags for these commands. */
  flagsOf(...commands: string[]): UserFlag[] {
    return this.present(variableFlagsOf(this.settings.env, ...commands));
  }

  /** The job that applies a stored plan need not mount the variables files of the job that made it. */
  present(flags: readonly UserFlag[]): UserFlag[] {
    return flags.filter(({ name, value = '' }) => name !== 'var-file' || existsSync(resolve(this.settings.dir, value)));
  }

  /** OpenTofu needs all variables again. Terraform needs the ephemeral ones, and checks any others against the plan. */
  forApply(engine: EngineKind, typed: TypedCommand, plan: 'stored' | 'new'): { flags: UserFlag[]; files: string[] } {
    const { assignments, ephemeral } = this.settings;
    const flags = this.flagsOf(...(plan === 'new' ? ['plan'] : []), typed);
    const all = engine === 'opentofu' || (flags.length > 0 && plan === 'new');
    const { files } = all ? this.written : writeVariables(assignments.filter(({ name }) => ephemeral.has(name)));
    return { flags, files: [...files.keys()] };
  }

  /**
   * Runs `work` while all variables are in automatic variables files, or in the environment that it is given. Module
   * sources and encryption settings can use variables, so any command may need them. Which commands take `-var-file`
   * differs from one version to the next.
   */
  async withoutFlags<T>(typed: TypedCommand, work: (env: Env) => Promise<T>): Promise<T> {
    const { dir } = this.settings;
    const flags = this.flagsOf('init', 'plan', typed);
    const valuesOf = (name: string): string[] => flags.flatMap((flag) => (flag.name === name && flag.value) || []);
    const files = [...valuesOf('var-file').map((file) => resolve(dir, file)), ...this.written.files.keys()];
    const start = join(dir, GENERATED + randomUUID());
    const links: string[] = [];
    try {
      for (const [index, file] of files.entries()) {
        const link = `${start}-${String(index).padStart(6, '0')}.auto.tfvars${file.endsWith('.json') ? '.json' : ''}`;
        symlinkSync(file, link);
        links.push(link);
      }
      return await work(Object.fromEntries(valuesOf('var').map((text) => `TF_VAR_${text}`.split(/=(.*)/s))));
    } finally {
      for (const link of links) rmSync(link, { force: true });
    }
  }
}

/** Values reach the engine in private files or in its environment, never in its arguments. */
function writeVariables(assignments: readonly Assignment[]): VariableFiles {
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
