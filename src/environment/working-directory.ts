import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { typeOf } from '../backends/registry.ts';
import { log } from '../concourse/log.ts';
import type { InitFlags } from '../engine/args.ts';
import { type CliSettings, EngineCli } from '../engine/cli.ts';
import { withReviewedProviders } from '../engine/reviewed-providers.ts';
import { EngineFailure, type Invocation } from '../engine/spawn.ts';
import type { BackendSetup, EngineKind } from '../model/engine.ts';
import { parseState, type State } from '../model/state.ts';
import { interruption } from '../runtime/interrupt.ts';
import { scratchDirectory } from '../runtime/scratch.ts';
import type { Environment } from './environment.ts';
import { StateCheck } from './same-state.ts';

const MOST_HELD_LINES = 100;

export interface WorkingDirectorySettings extends CliSettings {
  readonly initFlags: InitFlags;
  readonly encryptsState: boolean;
}

type Output = Pick<Invocation, 'shown' | 'rewrite'>;

/** A root module in which the engine has been initialised for one environment. */
export class WorkingDirectory {
  readonly cli: EngineCli;
  readonly dir: string;
  readonly envName: string;
  readonly workspace: string;
  readonly engine: EngineKind;
  /** Absent if the engine is on a throwaway copy of the state. */
  readonly check: StateCheck | undefined;

  private constructor(
    private readonly environment: Environment,
    private readonly settings: WorkingDirectorySettings,
  ) {
    this.cli = new EngineCli(settings);
    this.dir = settings.dir;
    this.envName = environment.name;
    this.workspace = environment.workspace;
    this.engine = settings.engine.kind;
    this.check = settings.initFlags.throwaway
      ? undefined
      : new StateCheck(environment, this.cli, settings.encryptsState);
  }

  /**
   * Runs `init` on the real backend. An older engine has other settings for some backends. Unless its version is known,
   * that is asked for only if `init` fails, so that others pay nothing.
   */
  static async open(environment: Environment, settings: WorkingDirectorySettings): Promise<WorkingDirectory> {
    const { backend, engine, env } = settings;
    const { forEngine } = typeOf(backend);
    const setupFor = (version?: string): BackendSetup | undefined =>
      version ? forEngine?.(backend, engine.kind, version, env) : undefined;
    const first = new WorkingDirectory(environment, { ...settings, backend: setupFor(engine.version) ?? backend });
    if (engine.version || !forEngine) return first.initialised({ shown: true });

    // Errors are held back, as they may be about settings that we chose.
    const held: string[] = [];
    const rewrite: Output['rewrite'] = (line, stream) =>
      stream === 'stderr' && held.length < MOST_HELD_LINES ? void held.push(line) : line;
    try {
      return await first.initialised({ shown: true, rewrite });
    } catch (error) {
      const older = !first.cli.hasBackend && setupFor(await first.cli.version().catch(() => undefined));
      if (!older) throw withHeldErrors(error, held);
      held.length = 0;
      return await new WorkingDirectory(environment, { ...settings, backend: older }).initialised({ shown: true });
    } finally {
      for (const line of held) log.line(line);
    }
  }

  /** What to tell the user if planning fails. */
  get hint(): string | undefined {
    return this.settings.backend.hint;
  }

  /** Points the directory at a throwaway local backend that holds this state. From then on, only the result may be used. */
  async switchToCopyOf(state: string | undefined): Promise<WorkingDirectory> {
    const dir = scratchDirectory('state');
    const own = join(dir, this.workspace === 'default' ? '' : this.workspace);
    mkdirSync(own, { recursive: true });
    // An engine that encrypts refuses to read a plain state from a backend, but it does push one.
    const pushed = state !== undefined && this.settings.encryptsState && !state.includes('"encrypted_data"');
    if (state !== undefined && !pushed) writeFileSync(join(own, 'terraform.tfstate'), state);
    const backend = { type: 'local', config: { path: join(dir, 'terraform.tfstate'), workspace_dir: dir } };
    const initFlags = { ...this.laterInitFlags(), throwaway: true };
    const copy = new WorkingDirectory(this.environment, { ...this.settings, backend, initFlags });
    await copy.cli.init(this.workspace, initFlags);
    if (pushed) await copy.cli.push(this.workspace, state);
    return copy;
  }

  /** Runs `work` on a throwaway copy of a state, and then points the directory at the real backend again. */
  async onCopyOf<T>(state: string, work: (copy: WorkingDirectory) => Promise<T>): Promise<T> {
    const switchBack = (): Promise<void> => this.init(this.laterInitFlags(), {});
    return work(await this.switchToCopyOf(state)).finally(switchBack);
  }

  /** The state as the engine has it. */
  async pull(): Promise<State | undefined> {
    return parseState(await this.cli.pull(this.workspace), this.envName);
  }

  private laterInitFlags(): InitFlags {
    return { ...this.settings.initFlags, getModules: false, keepProviders: true };
  }

  private async initialised(output: Output): Promise<this> {
    try {
      // Test the server's conditional writes while `init` runs, to hide the latency.
      await Promise.all([this.init(this.settings.initFlags, output), this.environment.backend.store.probe?.()]);
      return this;
    } catch (error) {
      if (this.cli.hasBackend && !interruption.aborted) await this.check?.ofFailedInit();
      throw error;
    }
  }

  private async init(flags: InitFlags, output: Output): Promise<void> {
    const workspace = (await this.environment.exists()) ? this.workspace : 'default';
    const init = (): Promise<void> => this.cli.init(workspace, flags, output);
    await (this.settings.initFlags.keepProviders ? withReviewedProviders(this.dir, init) : init());
  }
}

/** Lines that were held back from the log are missing from the failure too, which must still tell its cause. */
function withHeldErrors(error: unknown, held: readonly string[]): unknown {
  if (!(error instanceof EngineFailure)) return error;
  const errors = stripVTControlCharacters([...held, error.errors].join('\n')).trim();
  return new EngineFailure(error.message, error.outcome, errors);
}
