import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import pRetry from 'p-retry';
import { log } from '../concourse/log.ts';
import type { RootModule } from '../config/root-module.ts';
import { GENERATED, type Overlay } from '../inputs/overlay.ts';
import type { BackendSetup, Env } from '../model/engine.ts';
import type { Cleared } from '../model/plan.ts';
import type { PlanJson } from '../model/plan-json.ts';
import { EncryptedState } from '../model/state.ts';
import type { Assignment } from '../model/variables.ts';
import { parseJson, toJson } from '../runtime/json.ts';
import { scratchDirectory, scratchFile, scratchPath } from '../runtime/scratch.ts';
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
  versionArgs,
} from './args.ts';
import { assertSupportedVersion, type Engine } from './find.ts';
import { kindOfLine, planTextIn, versionIn, workspacesIn } from './outcome.ts';
import { EngineFailure, type Invocation, outcomeIn, spawnEngine } from './spawn.ts';
import { type VariableFiles, writeVariables } from './variables.ts';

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

/** For short commands whose output only we read: the engine collects garbage less often, and ends sooner. */
const BRIEF = { GOGC: '400' };

const versions = new Map<string, Promise<string>>();

/** Asks each executable only once. */
export function engineVersion(engine: Engine, env: Env): Promise<string> {
  const ask = (): Promise<string> =>
    spawnEngine(engine, {
      args: versionArgs(),
      cwd: scratchDirectory('version'),
      env: { ...engineEnv(env), ...BRIEF },
    });
  const version = versions.get(engine.path) ?? ask().then((output) => versionIn(output) ?? 'of an unknown version');
  versions.set(engine.path, version);
  return version;
}

/** Our environment with the user's `env` over it. `TF_VAR_*` is left out: `EngineCli` passes the variables it is given. */
export function engineEnv(env: Env): Env {
  return Object.fromEntries(Object.entries({ ...process.env, ...env }).filter(([name]) => !name.startsWith('TF_VAR_')));
}

/** Runs the engine in one directory. There is one method for each command. */
export class EngineCli {
  private readonly written: VariableFiles;
  private readonly common: CommonFlags;
  private backendEnv: Env = {};

  constructor(private readonly settings: CliSettings) {
    const { engine, lockTimeout, parallelism, module, variables = [] } = settings;
    this.written = writeVariables(variables);
    // To apply a saved plan, OpenTofu needs all variables again. Terraform takes only the ephemeral ones.
    const ephemeral = variables.filter(({ name }) => module?.variables.get(name)?.ephemeral);
    const forApply = engine.kind === 'opentofu' ? this.written : writeVariables(ephemeral);
    this.common = {
      lockTimeout,
      parallelism,
      varFiles: [...this.written.files.keys()],
      applyVarFiles: [...forApply.files.keys()],
      evaluatesEarly: module?.evaluatesEarly ?? false,
    };
  }

  /** Whether `init` got as far as setting up the backend. */
  get hasBackend(): boolean {
    return existsSync(this.backendFile);
  }

  version(): Promise<string> {
    return engineVersion(this.settings.engine, this.settings.env);
  }

  /**
   * Points the directory at a backend, in place of the configuration's own. The workspace must exist: `init` fails on
   * any other, and it installs the providers that this workspace's state needs.
   */
  async init(workspace: string, backend: BackendSetup, flags: InitFlags, shown = false): Promise<void> {
    const { dir, overlay } = this.settings;
    const override = toJson({ terraform: { backend: { [backend.type]: {} } } });
    overlay.write(join(dir, `${GENERATED}backend_override.tf.json`), override);
    for (const [path, content] of Object.entries(backend.files ?? {})) overlay.write(join(dir, path), content);
    overlay.claim(this.backendFile);
    this.backendEnv = backend.env ?? {};
    const config = scratchFile('backend.tfvars.json', toJson(backend.config, 1));
    await this.run(workspace, initArgs(this.common, config, flags), { shown });
  }

  /** The text comes from `plan` itself, because each `show` starts every provider. */
  async plan(workspace: string, flags: PlanFlags, output: Output = {}): Promise<{ file: string; text: string }> {
    const file = scratchPath('plan');
    return { file, text: planTextIn(await this.run(workspace, planArgs(this.common, file, flags), output)) };
  }

  async show(workspace: string, planFile: string): Promise<{ json: PlanJson; jsonFile: string }> {
    const jsonFile = scratchPath('plan.json');
    await this.run(workspace, showArgs(this.common, planFile), { into: jsonFile, env: BRIEF });
    const json = parseJson<PlanJson>(readFileSync(jsonFile, 'utf8'));
    assertSupportedVersion(this.settings.engine.kind, json.terraform_version);
    return { json, jsonFile };
  }

  /** `file` is for a plan that carries out a part of the cleared one, such as running its provisioners. */
  async apply(workspace: string, plan: Cleared, file = plan.file, rewrite?: Output['rewrite']): Promise<ApplyResult> {
    if (!file) return { kind: 'done' };
    const errored = join(this.settings.dir, 'errored.tfstate');
    this.settings.overlay.claim(errored);
    try {
      await this.run(workspace, applyArgs(this.common, file), { shown: true, rewrite });
      return { kind: 'done' };
    } catch (error) {
      if (!(error instanceof EngineFailure)) return { kind: 'refused', error };
      const erroredState = existsSync(errored) ? readFileSync(errored, 'utf8') : error.dumpedState;
      const began = erroredState !== undefined || error.outcome.kind === 'failed';
      return began ? { kind: 'failed', error, erroredState } : { kind: 'refused', error };
    }
  }

  async untaint(workspace: string, address: string): Promise<void> {
    await this.run(workspace, untaintArgs(this.common, address));
  }

  /** Some backends create a workspace when it is read, so the caller must know that it exists. */
  async pull(workspace: string, env?: Env): Promise<string> {
    try {
      return await this.capture(workspace, pullArgs(this.common), env);
    } catch (error) {
      throw outcomeIn(error)?.kind === 'encrypted state' ? new EncryptedState(workspace) : error;
    }
  }

  /** Unless forced, the engine refuses a state of another lineage, or one that is not newer than the backend's. */
  async push(
    workspace: string,
    state: string,
    { force = false, lockTimeout = this.common.lockTimeout, env = {} as Env } = {},
  ): Promise<void> {
    const file = scratchFile('push.tfstate', state);
    await this.run(workspace, pushArgs({ ...this.common, lockTimeout }, file, force), { env });
    rmSync(file);
  }

  async unlock(workspace: string, lockId: string): Promise<void> {
    await this.run(workspace, unlockArgs(lockId));
  }

  async listWorkspaces(): Promise<string[]> {
    return workspacesIn(await this.capture('default', listWorkspacesArgs()));
  }

  /** Unless forced, the engine refuses while the workspace holds resources. */
  async deleteWorkspace(workspace: string, { force = false, env = {} as Env } = {}): Promise<void> {
    await this.run('default', deleteWorkspaceArgs(this.common, workspace, force), { env });
  }

  /** The engine copies the backend's settings, credentials included, into this file. */
  private get backendFile(): string {
    return join(this.settings.dir, '.terraform/terraform.tfstate');
  }

  /** Goes through a file, for output that is data and can be large. */
  private async capture(workspace: string, args: readonly string[], env?: Env): Promise<string> {
    const into = scratchPath('output');
    await this.run(workspace, args, { into, env });
    const text = readFileSync(into, 'utf8');
    rmSync(into);
    return text;
  }

  private run(workspace: string, args: readonly string[], options: Partial<Invocation> = {}): Promise<string> {
    const { engine, dir, env, lockTimeout } = this.settings;
    const invocation: Invocation = {
      ...options,
      args,
      cwd: dir,
      env: {
        ...env,
        ...this.written.env,
        ...this.backendEnv,
        ...options.env,
        TF_WORKSPACE: workspace,
        TF_DATA_DIR: undefined,
      },
      rewrite: (line, stream) => {
        if (options.shown && kindOfLine(line) === 'waiting for lock') {
          log.line(`Waiting up to ${lockTimeout / 1000}s (lock_timeout) for the lock on the state...`);
          return undefined;
        }
        const named = [...this.written.files].reduce((text, [path, name]) => text.replaceAll(path, name), line);
        return options.rewrite ? options.rewrite(named, stream) : named;
      },
    };
    return pRetry(() => spawnEngine(engine, invocation), {
      retries: 8,
      minTimeout: 100,
      maxTimeout: 2000,
      randomize: true,
      shouldRetry: (error) => outcomeIn(error)?.kind === 'race',
    });
  }
}
