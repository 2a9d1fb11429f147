import { existsSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { isAbsolute, join, resolve } from 'node:path';
import { log } from '../concourse/log.ts';
import type { RootModule } from '../config/root-module.ts';
import { GENERATED, type Overlay } from '../inputs/overlay.ts';
import { type BackendSetup, type Env, isBefore } from '../model/engine.ts';
import type { Cleared } from '../model/plan.ts';
import type { PlanJson, ShownPlan } from '../model/plan-json.ts';
import { EncryptedState } from '../model/state.ts';
import type { Assignment } from '../model/variables.ts';
import { Failure } from '../runtime/failure.ts';
import { isFile, textIfAny } from '../runtime/files.ts';
import { jsonIn, toJson } from '../runtime/json.ts';
import { MIB } from '../runtime/limits.ts';
import { withRetries } from '../runtime/network/retry.ts';
import { scratchFile, scratchPath } from '../runtime/scratch.ts';
import {
  applyArgs,
  type CommonFlags,
  deleteWorkspaceArgs,
  type InitFlags,
  initArgs,
  listWorkspacesArgs,
  type PlanFlags,
  planArgs,
  pullArgs,
  pushArgs,
  showArgs,
  unlockArgs,
  untaintArgs,
} from './args.ts';
import { assertSupportedVersion, type Engine } from './find.ts';
import type { PlanOutput } from './plan-output.ts';
import { EngineFailure, type Invocation, outcomeIn, spawnEngine } from './spawn.ts';
import { kindOfLine, planJsonIn, stateIn, versionIn, workspacesIn } from './text/outcome.ts';
import {
  applyFlagsOf,
  assertUserFlags,
  backendConfigFlags,
  flagsEnv,
  initFlagsOf,
  lockFlagsOf,
  type Purpose,
  planFlagsOf,
  type UserFlag,
  variableFlagsOf,
} from './user-flags.ts';
import { type VariableFiles, withAutomatic, writeVariables } from './variables.ts';
import { engineVersion, knownVersions } from './version.ts';

export interface CliSettings {
  readonly engine: Engine;
  readonly dir: string;
  readonly overlay: Overlay;
  readonly env: Env;
  readonly lockTimeout: number;
  readonly parallelism?: number;
  /** The root module in `dir`, and its variables. A directory that only points at a backend has neither. */
  readonly module?: RootModule;
  readonly variables?: readonly Assignment[];
}

/** How an apply ended. `refused` means that the engine changed nothing. */
export type ApplyResult =
  | { readonly kind: 'done' }
  | { readonly kind: 'refused'; readonly error: unknown }
  /** `erroredState` is the state that the engine could not write to the backend. */
  | { readonly kind: 'failed'; readonly error: EngineFailure; readonly erroredState: string | undefined };

type Output = Pick<Invocation, 'shown' | 'rewrite'>;

interface Command extends Partial<Omit<Invocation, 'args' | 'cwd'>> {
  readonly args: (common: CommonFlags) => readonly string[];
  /** What it gets of the flags in `TF_CLI_ARGS*`. */
  readonly flags?: readonly UserFlag[];
}

/** Node cannot hold a longer text. */
const LARGEST_OUTPUT_MIB = 500;

/** Runs the engine in one directory. There is one method for each command. */
export class EngineCli {
  private readonly written: VariableFiles;
  private readonly versions: Map<string, string>;
  private backendEnv: Env = {};
  private initialised = false;
  /** What the latest plan was for, and so which of the user's variable flags count. */
  private purpose: Purpose = 'apply';

  constructor(private readonly settings: CliSettings) {
    this.versions = knownVersions(settings.engine);
    this.written = writeVariables(settings.variables ?? []);
  }

  /** Whether `init` got as far as setting up the backend. */
  get hasBackend(): boolean {
    return existsSync(this.backendFile);
  }

  /** The version, if it can be told without starting the engine. */
  get knownVersion(): string | undefined {
    return this.versions.get(this.settings.dir);
  }

  /** Takes this for the version if `init` has noted it. The note lacks a suffix such as `-rc1`, so it can only confirm. */
  confirmVersion(expected: string): void {
    const noted = versionIn(textIfAny(this.backendFile));
    if (noted === expected) this.versions.set(this.settings.dir, expected);
  }

  version(): Promise<string> {
    return engineVersion(this.settings.engine, this.settings.env, this.settings.dir);
  }

  /**
   * Points the directory at a backend, in place of the configuration's own. The workspace must exist: `init` fails on
   * any other, and it installs the providers that this workspace's state needs.
   */
  async init(workspace: string, backend: BackendSetup, flags: InitFlags, output: Output = {}): Promise<void> {
    const { dir, overlay, env, module } = this.settings;
    const override = toJson({ terraform: { backend: { [backend.type]: {} } } });
    overlay.write(join(dir, `${GENERATED}backend_override.tf.json`), override);
    for (const [path, content] of Object.entries(backend.files ?? {})) overlay.write(join(dir, path), content);
    overlay.claim(this.backendFile);
    this.backendEnv = backend.env ?? {};
    const config = scratchFile('backend.tfvars.json', toJson(backend.config, 1));
    // A plan is tied to its providers, so only the `init` before a new plan may upgrade them.
    const own = module ? initFlagsOf(env, !this.initialised && !flags.readOnlyLockFile) : [];
    const settings = (flags.throwaway ? [] : backendConfigFlags(env)).filter(
      ({ value = '' }) => module || value.includes('=') || isAbsolute(value),
    );
    const command: Command = {
      ...output,
      args: (common) => initArgs(common, config, flags),
      env: flags.offer,
      hint:
        flags.offer &&
        '\nIt took providers from tools. If one does not match the lock file, run "concourse-terraform tools" again.',
      flags: [...this.present([...variableFlagsOf(module ? env : {}, 'plan', 'apply'), ...own]), ...settings],
    };
    await this.run(workspace, command);
    this.initialised = true;
  }

  /**
   * The text comes from `plan` itself, because each `show` starts every provider. With `output`, the progress and the
   * errors are logged, and the text is left there. Resolves to the saved plan.
   */
  async plan(workspace: string, flags: PlanFlags, output?: PlanOutput): Promise<string> {
    const [{ env }, file] = [this.settings, scratchPath('plan')];
    const purpose = flags.twins ? 'twins' : flags.destroy ? 'destroy' : 'apply';
    if (!flags.twins) assertUserFlags(env, purpose);
    this.purpose = flags.destroy ? 'destroy' : 'apply';
    const own = planFlagsOf(env, purpose);
    await this.run(workspace, {
      shown: Boolean(output),
      args: (common) => planArgs(common, file, flags),
      flags: flags.twins ? this.present(own) : own,
      collect: output?.collect,
    });
    return file;
  }

  async show(workspace: string, planFile: string): Promise<ShownPlan> {
    const jsonFile = scratchPath('plan.json');
    await this.runWithVariables(workspace, { args: () => showArgs(planFile), into: jsonFile });
    const output = readOutput(jsonFile, "The plan's JSON");
    const text = planJsonIn(output);
    if (text.length < output.length) writeFileSync(jsonFile, text);
    const json = jsonIn(text) as PlanJson | undefined;
    if (!json)
      throw new Failure(
        '"show -json" printed no plan. If engine_path is a wrapper, it must pass on what the engine prints.',
      );
    assertSupportedVersion(this.settings.engine.kind, json.terraform_version);
    this.versions.set(this.settings.dir, json.terraform_version);
    return { json, jsonFile };
  }

  /** `file` is for a plan that carries out a part of the cleared one, such as running its provisioners. */
  async apply(workspace: string, plan: Cleared, file = plan.file, rewrite?: Output['rewrite']): Promise<ApplyResult> {
    if (!file) return { kind: 'done' };
    const { dir, overlay, env, module } = this.settings;
    const errored = join(dir, 'errored.tfstate');
    overlay.claim(errored);
    this.purpose = plan.intent === 'destroy' ? 'destroy' : 'apply';
    const twins = file !== plan.file;
    // Before 1.10 no engine takes variables with a saved plan, though OpenTofu needs them to decrypt it.
    const old = isBefore(await this.version(), '1.10');
    const variables = old ? { flags: [], files: [] } : this.variablesForApply(Boolean(plan.stored) && !twins);
    const command: Command = {
      args: (common) => applyArgs(common, file, variables.files),
      flags: [...applyFlagsOf(env, twins ? 'twins' : this.purpose), ...variables.flags],
      shown: true,
      rewrite,
    };
    try {
      const decrypts = old && (module?.encrypts || env.TF_ENCRYPTION);
      await (decrypts ? this.runWithVariables(workspace, command) : this.run(workspace, command));
      return { kind: 'done' };
    } catch (error) {
      if (!(error instanceof EngineFailure)) return { kind: 'refused', error };
      const erroredState = error.dumpedState ?? (isFile(errored) ? readFileSync(errored, 'utf8') : undefined);
      const began = erroredState !== undefined || error.outcome.kind === 'failed';
      return began ? { kind: 'failed', error, erroredState } : { kind: 'refused', error };
    }
  }

  async untaint(workspace: string, address: string): Promise<void> {
    await this.runWithVariables(workspace, {
      args: (common) => untaintArgs(common, address),
      flags: this.lockFlags('untaint'),
    });
  }

  /** Some backends create a workspace when it is read, so the caller must know that it exists. */
  async pull(workspace: string, env?: Env): Promise<string> {
    try {
      return stateIn(await this.capture(workspace, pullArgs(), env));
    } catch (error) {
      throw outcomeIn(error)?.kind === 'encrypted state' ? new EncryptedState(workspace) : error;
    }
  }

  /** Unless forced, the engine refuses a state of another lineage, or one that is not newer than the backend's. */
  async push(
    workspace: string,
    state: string,
    { force = false, lockTimeout, env }: { force?: boolean; lockTimeout?: number; env?: Env } = {},
  ): Promise<void> {
    const file = scratchFile('push.tfstate', state);
    await this.runWithVariables(workspace, {
      args: (common) => pushArgs({ ...common, lockTimeout: lockTimeout ?? common.lockTimeout }, file, force),
      flags: this.lockFlags('state push'),
      env,
    });
    rmSync(file);
  }

  async unlock(workspace: string, lockId: string): Promise<void> {
    await this.runWithVariables(workspace, { args: () => unlockArgs(lockId) });
  }

  async listWorkspaces(): Promise<string[]> {
    return workspacesIn(await this.capture('default', listWorkspacesArgs()));
  }

  /** Unless forced, the engine refuses while the workspace holds resources. */
  async deleteWorkspace(workspace: string, { force = false, env = {} as Env } = {}): Promise<void> {
    await this.runWithVariables('default', {
      args: (common) => deleteWorkspaceArgs(common, workspace, force),
      flags: this.lockFlags('workspace delete'),
      env,
    });
  }

  /** The engine copies the backend's settings, credentials included, into this file. */
  private get backendFile(): string {
    return join(this.settings.dir, '.terraform/terraform.tfstate');
  }

  /** Our own workspaces, which only a directory with no configuration touches, always keep their locking. */
  private lockFlags(command: string): UserFlag[] {
    return this.settings.module ? lockFlagsOf(this.settings.env, command) : [];
  }

  /** The job that applies a stored plan need not mount the variables files of the job that made it. */
  private present(flags: readonly UserFlag[]): UserFlag[] {
    return flags.filter(({ name, value = '' }) => name !== 'var-file' || existsSync(resolve(this.settings.dir, value)));
  }

  /** OpenTofu needs all variables again. Terraform needs the ephemeral ones, and checks any others against the plan. */
  private variablesForApply(stored: boolean): { flags: UserFlag[]; files: string[] } {
    const { env, module, variables = [] } = this.settings;
    const flags = this.present(variableFlagsOf(env, ...(stored ? [] : ['plan']), this.purpose));
    const all = this.settings.engine.kind === 'opentofu' || (flags.length > 0 && !stored);
    const ephemeral = variables.filter(({ name }) => module?.ephemeral.has(name));
    return { flags, files: [...(all ? this.written : writeVariables(ephemeral)).files.keys()] };
  }

  /** Goes through a file, for output that is data and can be large. */
  private async capture(workspace: string, args: readonly string[], env?: Env): Promise<string> {
    const into = scratchPath('output');
    await this.runWithVariables(workspace, { args: () => args, into, env });
    const text = readOutput(into, `The state of "${workspace}"`);
    rmSync(into);
    return text;
  }

  /** For a command that may need the variables, and cannot be relied on to take them as flags. */
  private runWithVariables(workspace: string, command: Command): Promise<void> {
    const { dir, env, module } = this.settings;
    const flags = module ? this.present(variableFlagsOf(env, 'init', 'plan', this.purpose)) : [];
    const valuesOf = (name: string): string[] => flags.flatMap((flag) => (flag.name === name && flag.value) || []);
    const single = valuesOf('var').map((text) => `TF_VAR_${text}`.split(/=(.*)/s));
    const files = [...valuesOf('var-file').map((file) => resolve(dir, file)), ...this.written.files.keys()];
    return withAutomatic(dir, files, () =>
      this.run(workspace, { ...command, env: { ...Object.fromEntries(single), ...command.env } }),
    );
  }

  private run(workspace: string, { flags = [], ...command }: Command): Promise<void> {
    const { dir, env, lockTimeout, parallelism } = this.settings;
    // The engine puts the user's flags before ours, and takes the last of each. So we leave out what they set.
    const own = (name: string): UserFlag | undefined => flags.findLast((flag) => flag.name === name);
    const timeout = own('lock-timeout');
    const args = command.args({
      lockTimeout: timeout ? undefined : lockTimeout,
      parallelism: own('parallelism') ? undefined : parallelism,
      varFiles: [...this.written.files.keys()],
    });
    const name = args.slice(0, args[0] === 'state' || args[0] === 'workspace' ? 2 : 1).join(' ');
    const sources = [...new Set(flags.map(({ variable }) => variable))];
    const wait = timeout ? `${timeout.value} (${timeout.variable})` : `${lockTimeout / 1000}s (lock_timeout)`;

    const attempt = (): Promise<void> => {
      // The engine waits for the lock before it prints its first blank line. After that, such words are a user's.
      let starting = command.shown;
      return spawnEngine(this.settings.engine, {
        ...command,
        args,
        cwd: dir,
        env: {
          ...env,
          ...this.written.env,
          ...this.backendEnv,
          ...command.env,
          ...flagsEnv(name, flags),
          TF_WORKSPACE: workspace,
          TF_DATA_DIR: undefined,
        },
        hint: (command.hint ?? '') + (sources.length > 0 ? `\nIt ran with flags from ${sources.join(' and ')}.` : ''),
        rewrite: (line, stream) => {
          if (starting && stream === 'stdout') {
            starting = line !== '';
            if (kindOfLine(line) === 'waiting for lock') {
              log.line(`Waiting up to ${wait} for the lock on the state...`);
              return undefined;
            }
          }
          let named = line;
          for (const [path, known] of this.written.files) named = named.replaceAll(path, known);
          return command.rewrite ? command.rewrite(named, stream) : named;
        },
      });
    };
    return withRetries(attempt, (error) => outcomeIn(error)?.kind === 'race', 8);
  }
}

function readOutput(file: string, what: string): string {
  if (statSync(file).size <= LARGEST_OUTPUT_MIB * MIB) return readFileSync(file, 'utf8');
  throw new Failure(`${what} is larger than ${LARGEST_OUTPUT_MIB} MiB. Split the configuration into smaller ones.`);
}
