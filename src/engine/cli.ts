import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pRetry from 'p-retry';
import type { BackendSetup } from '../backends/credentials.ts';
import { GENERATED, type Overlay } from '../inputs/overlay.ts';
import { EncryptedState, parseState, type State } from '../model/state.ts';
import { toJson } from '../runtime/json.ts';
import { scratchDirectory, scratchFile, scratchPath } from '../runtime/scratch.ts';
import type { Engine } from './find.ts';
import { lostRace } from './outcome.ts';
import { EngineFailure, type Invocation, spawnEngine } from './spawn.ts';
import { type VariableFiles, writeVariables } from './variables.ts';

export interface WorkdirSettings {
  readonly engine: Engine;
  readonly dir: string;
  readonly overlay: Overlay;
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly lockTimeout: number;
  readonly variables?: VariableFiles;
  /** Whether commands that only touch state need the variables too. */
  readonly evaluatesEarly?: boolean;
}

export interface Init {
  readonly type: string;
  readonly setup: BackendSetup;
  /** A workspace that exists: `init` fails on any other, and installs the providers that this one's state needs. */
  readonly workspace: string;
  readonly flags: readonly string[];
  readonly shown?: boolean;
}

type RunOptions = Pick<Invocation, 'shown' | 'into' | 'rewrite'> & { readonly env?: Invocation['env'] };

/** A root module in which the engine runs. */
export class Workdir {
  readonly variables: VariableFiles;
  private backendEnv: Record<string, string> = {};

  constructor(readonly settings: WorkdirSettings) {
    this.variables = settings.variables ?? writeVariables([]);
  }

  get lockFlag(): string {
    return `-lock-timeout=${Math.ceil(this.settings.lockTimeout / 1000)}s`;
  }

  /** The variables, for a command that would not normally take them. */
  get earlyFlags(): readonly string[] {
    return this.settings.evaluatesEarly ? this.variables.args : [];
  }

  /** Points the directory at a backend, in place of the configuration's own. */
  async init({ type, setup, workspace, flags, shown }: Init): Promise<void> {
    const { dir, overlay } = this.settings;
    overlay.write(
      join(dir, `${GENERATED}backend_override.tf.json`),
      toJson({ terraform: { backend: { [type]: {} } } }),
    );
    for (const [path, content] of Object.entries(setup.files)) overlay.write(join(dir, path), content);
    // The engine copies the backend's settings here.
    overlay.claim(join(dir, '.terraform/terraform.tfstate'));
    this.backendEnv = setup.env;
    const config = scratchFile('backend.tfvars.json', toJson(setup.config, 1));
    const args = ['init', '-reconfigure', `-backend-config=${config}`, ...flags, ...this.variables.args];
    await this.run(workspace, args, { shown });
  }

  /** Points the directory at a throwaway local backend, whose workspace holds `state` as it is written. */
  async initScratch(
    workspace: string,
    state: string | undefined,
    flags: readonly string[],
    shown: boolean,
  ): Promise<void> {
    const dir = scratchDirectory('state');
    const own = join(dir, workspace === 'default' ? '' : workspace);
    mkdirSync(own, { recursive: true });
    if (state !== undefined) writeFileSync(join(own, 'terraform.tfstate'), state);
    const config = { path: join(dir, 'terraform.tfstate'), workspace_dir: dir };
    await this.init({ type: 'local', setup: { config, env: {}, files: {} }, workspace, flags, shown });
  }

  run(workspace: string, args: readonly string[], options: RunOptions = {}): Promise<string> {
    const { engine, dir, env } = this.settings;
    const { names } = this.variables;
    const invocation: Invocation = {
      ...options,
      args,
      cwd: dir,
      env: {
        ...env,
        ...this.variables.env,
        ...this.backendEnv,
        ...options.env,
        TF_WORKSPACE: workspace,
        TF_DATA_DIR: undefined,
      },
      rewrite: (line, stream) => {
        const named = [...names].reduce((text, [path, name]) => text.replaceAll(path, name), line);
        return options.rewrite ? options.rewrite(named, stream) : named;
      },
    };
    return pRetry(() => spawnEngine(engine, invocation), {
      retries: 8,
      minTimeout: 100,
      maxTimeout: 2000,
      randomize: true,
      shouldRetry: lostRace,
    });
  }

  /** For output that can be large. */
  async capture(workspace: string, args: readonly string[], env?: Invocation['env']): Promise<string> {
    const into = scratchPath('output');
    await this.run(workspace, args, { into, env });
    const text = readFileSync(into, 'utf8');
    rmSync(into);
    return text;
  }

  /** Some backends create a workspace when it is read, so callers must know that it exists. */
  async pullState(workspace: string): Promise<State | undefined> {
    try {
      return parseState(await this.capture(workspace, ['state', 'pull', ...this.earlyFlags]), workspace);
    } catch (error) {
      const encrypted = error instanceof EngineFailure && /is encrypted/.test(error.stderr);
      throw encrypted ? new EncryptedState(workspace) : error;
    }
  }

  /** The engine refuses a state of another lineage, or one that is not newer than the backend's. */
  async pushState(workspace: string, file: string, lockFlag = this.lockFlag): Promise<void> {
    await this.run(workspace, ['state', 'push', lockFlag, ...this.earlyFlags, file]);
  }

  /** The engine refuses while the workspace holds resources. */
  async deleteWorkspace(workspace: string): Promise<void> {
    await this.run('default', ['workspace', 'delete', this.lockFlag, ...this.earlyFlags, workspace]);
  }

  get hasBackend(): boolean {
    return existsSync(join(this.settings.dir, '.terraform/terraform.tfstate'));
  }
}

/** The environment that the engine starts from. Variables are left out: a Workdir passes those that it was given. */
export function engineEnv(env: Readonly<Record<string, string>>): Record<string, string | undefined> {
  return Object.fromEntries(Object.entries({ ...process.env, ...env }).filter(([name]) => !name.startsWith('TF_VAR_')));
}
