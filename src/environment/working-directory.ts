import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { typeOf } from '../backends/registry.ts';
import { log } from '../concourse/log.ts';
import type { RootModule } from '../config/root-module.ts';
import type { InitFlags } from '../engine/args.ts';
import { type CliSettings, EngineCli } from '../engine/cli.ts';
import type { Invocation } from '../engine/spawn.ts';
import type { BackendSetup, EngineKind } from '../model/engine.ts';
import { parseState, type State } from '../model/state.ts';
import { scratchDirectory } from '../runtime/scratch.ts';
import type { Environment } from './environment.ts';

const MOST_HELD_LINES = 100;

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
    await Promise.all([this.initBackend(workspace), environment.backend.store.probe?.()]);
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
    await this.init(
      this.workspace,
      { type: 'local', config: { path: join(dir, 'terraform.tfstate'), workspace_dir: dir } },
      { throwaway: true },
    );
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

  /** How many resource instances the `default` workspace holds, if that is another one than ours and can be read. */
  async instancesInDefault(): Promise<number> {
    if (this.workspace === 'default') return 0;
    const state = await this.environment.backend.states.read('default').catch(() => undefined);
    return state?.instances.length ?? 0;
  }

  /** An older engine has other settings. Its version is asked for only if `init` fails, so that others pay nothing. */
  private async initBackend(workspace: string): Promise<void> {
    const { backend, env } = this.settings;
    const { forEngine } = typeOf(backend);
    const setupFor = (version: string): BackendSetup | undefined => forEngine?.(backend, this.engine, version, env);
    const known = this.cli.knownVersion;
    if (known || !forEngine) return this.init(workspace, (known && setupFor(known)) || backend);

    // Errors are held back, as they may be about settings that we chose.
    const held: string[] = [];
    const rewrite: Invocation['rewrite'] = (line, stream) =>
      stream === 'stderr' && !this.initialised && held.length < MOST_HELD_LINES ? void held.push(line) : line;
    try {
      await this.init(workspace, backend, { rewrite });
    } catch (error) {
      const version = this.cli.hasBackend ? undefined : await this.cli.version().catch(() => undefined);
      const older = version && setupFor(version);
      if (!older) throw error;
      held.length = 0;
      await this.init(workspace, older);
    } finally {
      for (const line of held) log.line(line);
    }
  }

  private async init(
    workspace: string,
    backend: BackendSetup,
    { throwaway, rewrite }: Pick<InitFlags, 'throwaway'> & Pick<Invocation, 'rewrite'> = {},
  ): Promise<void> {
    const [{ initFlags }, first] = [this.settings, !this.initialised];
    const flags = first ? initFlags : { pluginDir: initFlags.pluginDir, offer: initFlags.offer, getModules: false };
    await this.cli.init(workspace, backend, { ...flags, throwaway }, { shown: first, rewrite });
    this.initialised = true;
  }
}
