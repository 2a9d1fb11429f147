import { headOf, type State, type StateHead } from '../../model/state.ts';
import { RESERVED_PREFIX, type States } from '../store.ts';
import type { BackendDir } from './bare-backend.ts';

/** Reads the states of any backend through the engine. */
export class EngineStates implements States {
  constructor(private readonly backend: BackendDir) {}

  async workspaces(): Promise<string[]> {
    return (await this.backend.listed()).filter((name) => !name.startsWith(RESERVED_PREFIX));
  }

  exists(workspace: string): Promise<boolean> {
    return this.backend.has(workspace);
  }

  async head(workspace: string): Promise<StateHead | undefined> {
    return headOf(await this.read(workspace));
  }

  async read(workspace: string): Promise<State | undefined> {
    return (await this.exists(workspace)) ? this.backend.workdir.pullState(workspace) : undefined;
  }

  forget(workspace: string): void {
    this.backend.remember(workspace, false);
  }
}
