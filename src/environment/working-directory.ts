import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { RootModule } from '../config/root-module.ts';
import type { InitFlags } from '../engine/args.ts';
import { type CliSettings, EngineCli } from '../engine/cli.ts';
import type { BackendSetup, EngineKind } from '../model/engine.ts';
import { parseState, type State } from '../model/state.ts';
import { scratchDirectory } from '../runtime/scratch.ts';
import type { Environment } from './environment.ts';

export interface WorkingDirectorySettings extends CliSettings {
  readonly module: RootModule;
  readonly backend: BackendSetup;
  /** For the first `init`. Later ones only switch the backend. */
  readonly initFlags: InitFlags;
  readonly encryptsState: boolean;
}

/** A root module in which the engine runs for one environment: on the real backend, or on a throwaway copy of the state. */
export class WorkingDirectory {
  readonly cli: EngineCli;
  readonly dir: string;
  readonly envName: string;
  readonly workspace: string;
  readonly engine: EngineKind;
  private initialised = false;

  constructor(
    private readonly environment: Environment,
    private readonly settings: WorkingDirectorySettings,
  ) {
    this.cli = new EngineCli(settings);
    this.dir = settings.dir;
    this.envName = environment.name;
    this.workspace = environment.workspace;
    this.engine = settings.engine.kind;
  }

  /** What to tell the user if planning fails. */
  get hint(): string | undefined {
    return this.settings.backend.hint;
  }

  /** Points the engine at the real backend. */
  async useBackend(): Promise<void> {
    const { environment } = this;
    const workspace = (await environment.exists()) ? this.workspace : 'default';
    // Test the server's conditional writes while `init` runs, to hide the latency.
    await Promise.all([this.init(workspace, this.settings.backend), environment.backend.store.probe?.()]);
    environment.useEngine(this.cli);
  }

  /** Points the engine at a throwaway local backend that holds this state. */
  async useCopyOf(state: string | undefined): Promise<void> {
    this.environment.useEngine(undefined);
    const dir = scratchDirectory('state');
    const own = join(dir, this.workspace === 'default' ? '' : this.workspace);
    mkdirSync(own, { recursive: true });
    // An engine that encrypts refuses to read a plain state from a backend, but it does push one.
    const pushed = state !== undefined && this.settings.encryptsState && !state.includes('"encrypted_data"');
    if (state !== undefined && !pushed) writeFileSync(join(own, 'terraform.tfstate'), state);
    await this.init(this.workspace, {
      type: 'local',
      config: { path: join(dir, 'terraform.tfstate'), workspace_dir: dir },
    });
    if (pushed) await this.cli.push(this.workspace, state);
  }

  /** Runs `work` on a throwaway copy of a state, and then points the engine at the real backend again. */
  async onCopyOf<T>(state: string, work: () => Promise<T>): Promise<T> {
    await this.useCopyOf(state);
    return work().finally(() => this.useBackend());
  }

  /** The state of whichever backend the engine points at. */
  async pull(): Promise<State | undefined> {
    return parseState(await this.cli.pull(this.workspace), this.envName);
  }

  private async init(workspace: string, backend: BackendSetup): Promise<void> {
    const [{ initFlags }, first] = [this.settings, !this.initialised];
    this.initialised = true;
    await this.cli.init(
      workspace,
      backend,
      first ? initFlags : { pluginDir: initFlags.pluginDir, getModules: false },
      first,
    );
  }
}
