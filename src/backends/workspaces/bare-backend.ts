import { EngineCli, engineEnv } from '../../engine/cli.ts';
import type { Engine } from '../../engine/find.ts';
import { Overlay } from '../../inputs/overlay.ts';
import type { BackendSettings, Env } from '../../model/engine.ts';
import { scratchDirectory } from '../../runtime/scratch.ts';

/** Commands here hold a lock only for a moment, so this is not the user's `lock_timeout`. */
const LOCK_TIMEOUT_MS = 60_000;

/** The engine initialised on a backend with no configuration: enough to list, read, write and unlock workspaces. */
export class BareBackend {
  private known: Set<string> | undefined;
  private listing: Promise<string[]> | undefined;

  private constructor(
    readonly cli: EngineCli,
    private readonly locksToRead: boolean,
  ) {}

  /** `locksToRead` is as in `BackendType`. */
  static async open(engine: Engine, backend: BackendSettings, env: Env, locksToRead = false): Promise<BareBackend> {
    const dir = scratchDirectory('backend');
    const cli = new EngineCli({
      engine,
      dir,
      overlay: new Overlay(),
      env: engineEnv(env),
      lockTimeout: LOCK_TIMEOUT_MS,
    });
    try {
      await cli.init('default', backend, { pluginDir: scratchDirectory('none') });
    } catch (error) {
      // After it has set up the backend, `init` looks for the providers of the default workspace's state. We need none
      // and offer none, so that failure is expected. A fault in the backend itself shows in the next command.
      if (!cli.hasBackend) throw error;
    }
    return new BareBackend(cli, locksToRead);
  }

  unlock(workspace: string, lockId: string): Promise<void> {
    return this.cli.unlock(this.locksToRead ? 'default' : workspace, lockId);
  }

  /** Concurrent callers share one engine process. */
  list(): Promise<string[]> {
    this.listing ??= this.cli
      .listWorkspaces()
      .then((names) => {
        this.known = new Set(names);
        return names;
      })
      .finally(() => {
        this.listing = undefined;
      });
    return this.listing;
  }

  /** The latest listing, if this step has made one. */
  async listed(): Promise<string[]> {
    return this.known ? [...this.known] : this.list();
  }

  /** A workspace that the last listing lacks is looked up again, because another build may have created it since. */
  async has(workspace: string): Promise<boolean> {
    return workspace === 'default' || this.known?.has(workspace) || (await this.list()).includes(workspace);
  }

  /** Notes that a workspace was created or deleted. */
  remember(workspace: string, exists: boolean): void {
    if (exists) this.known?.add(workspace);
    else this.known?.delete(workspace);
  }
}
