import { engineEnv, Workdir } from '../../engine/cli.ts';
import type { Engine } from '../../engine/find.ts';
import { Overlay } from '../../inputs/overlay.ts';
import { scratchDirectory } from '../../runtime/scratch.ts';
import type { Backend } from '../backend-type.ts';

/** Commands here hold a lock only for a moment, so this is not the user's `lock_timeout`. */
const LOCK_TIMEOUT_MS = 60_000;

/** A backend with no configuration: enough to list, read, write and unlock workspaces. */
export class BackendDir {
  private known: Set<string> | undefined;
  private listing: Promise<string[]> | undefined;

  private constructor(readonly workdir: Workdir) {}

  static async open(
    engine: Engine,
    { type, config }: Backend,
    env: Readonly<Record<string, string>>,
  ): Promise<BackendDir> {
    const dir = scratchDirectory('backend');
    const settings = { engine, dir, overlay: new Overlay(), env: engineEnv(env), lockTimeout: LOCK_TIMEOUT_MS };
    const workdir = new Workdir(settings);
    try {
      const setup = { config: { ...config }, env: {}, files: {} };
      await workdir.init({ type, setup, workspace: 'default', flags: [`-plugin-dir=${scratchDirectory('none')}`] });
    } catch (error) {
      // `init` goes on to look for the providers of the default workspace's state, which are neither needed nor
      // offered. The backend is set up by then, and any fault in it shows in the next command.
      if (!workdir.hasBackend) throw error;
    }
    return new BackendDir(workdir);
  }

  /** Those who ask at the same moment share one engine process. */
  list(): Promise<string[]> {
    this.listing ??= this.workdir
      .capture('default', ['workspace', 'list', '-no-color'])
      .then((text) => {
        this.known = new Set(text.split('\n').flatMap((line) => /^[* ] (\S+)$/.exec(line)?.[1] ?? []));
        return [...this.known];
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

  /** Lists again before it says no, because another build may have created the workspace since. */
  async has(workspace: string): Promise<boolean> {
    return workspace === 'default' || this.known?.has(workspace) || (await this.list()).includes(workspace);
  }

  /** Notes that a workspace was created or deleted. */
  remember(workspace: string, exists: boolean): void {
    if (exists) this.known?.add(workspace);
    else this.known?.delete(workspace);
  }
}
