import { RESERVED_PREFIX } from '../../model/env-name.ts';
import { headOf, parseState, type State, type StateHead } from '../../model/state.ts';
import type { States } from '../store.ts';
import type { BareBackend } from './bare-backend.ts';

/** Reads the states of any backend through the engine. */
export class EngineStates implements States {
  constructor(private readonly backend: BareBackend) {}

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
    return (await this.exists(workspace)) ? parseState(await this.backend.cli.pull(workspace), workspace) : undefined;
  }

  forget(workspace: string): void {
    this.backend.remember(workspace, false);
  }
}
