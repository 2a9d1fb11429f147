import type { Backend } from '../backends/backend.ts';
import type { DatedHead } from '../backends/store.ts';
import type { EngineCli } from '../engine/cli.ts';
import { History, type HistorySettings } from '../history/history.ts';
import { HeldLease, type LeaseRequest } from '../history/lease.ts';
import type { Seen } from '../history/plan-status.ts';
import { addressesOf } from '../model/address.ts';
import { EncryptedState, ifReadable, parseState, type State } from '../model/state.ts';
import { conceal, keepReadable, treatAsOrdinary } from '../secrets/mask.ts';

export type Lease = HeldLease<Environment>;

/** One environment: its state in the backend, and its history in the store. */
export class Environment {
  readonly history: History;
  readonly workspace: string;
  private held: Lease | undefined;
  private configured: EngineCli | undefined;
  /** Whether the workspace was missing when this step last asked. */
  private missing = false;

  constructor(
    readonly backend: Backend,
    readonly name: string,
    settings: HistorySettings,
  ) {
    treatAsOrdinary(name);
    this.history = new History(backend.store, name, settings);
    this.workspace = backend.hasWorkspaces ? name : 'default';
  }

  /** The id of the lease, while this step holds it. */
  get leaseId(): string | undefined {
    return this.held?.id;
  }

  /** Serialises the puts that change this environment. If this step holds the lease already, `work` gets that one. */
  withLease<T>(request: LeaseRequest, work: (lease: Lease) => Promise<T>): Promise<T> {
    if (this.held) return work(this.held);
    const holding = HeldLease.hold<Environment, T>(this, request, (lease) => {
      this.held = lease;
      return work(lease);
    });
    return holding.finally(() => {
      this.held = undefined;
    });
  }

  /** Gives the environment an engine that is initialised in its configuration, and so has the keys to an encrypted state. */
  useEngine(cli: EngineCli | undefined): void {
    this.configured = cli;
  }

  async exists(): Promise<boolean> {
    this.missing = !(await this.backend.states.exists(this.workspace));
    return !this.missing;
  }

  async head(): Promise<DatedHead | undefined> {
    return this.orElsewhere(await this.backend.states.head(this.workspace));
  }

  /** Undefined if OpenTofu has encrypted it. That differs from there being no state. */
  seenHead(): Promise<Seen | undefined> {
    return ifReadable(this.head().then((current) => ({ current })));
  }

  /** From here on, what the state marks as sensitive is masked. With `unlessMissing`, the last answer of `exists` is trusted. */
  async state({ unlessMissing = false } = {}): Promise<State | undefined> {
    const state = await (unlessMissing && this.missing ? this.orElsewhere<State>(undefined) : this.readState());
    conceal(state?.secrets ?? []);
    keepReadable(() => addressesOf(state?.instances));
    return state;
  }

  /** Resolves to whether there was a workspace to delete. `default` is never deleted. */
  async deleteWorkspace(): Promise<boolean> {
    if (this.workspace === 'default' || !(await this.exists())) return false;
    await (this.configured ?? (await this.backend.bare()).cli).deleteWorkspace(this.workspace);
    this.backend.states.forget(this.workspace);
    return true;
  }

  private async readState(): Promise<State | undefined> {
    try {
      return await this.orElsewhere(await this.backend.states.read(this.workspace));
    } catch (error) {
      if (!(error instanceof EncryptedState && this.configured)) throw error;
      return parseState(await this.configured.pull(this.workspace), this.name);
    }
  }

  private async orElsewhere<T extends DatedHead>(found: T | undefined): Promise<T | State | undefined> {
    return found && !found.empty ? found : ((await this.backend.elsewhere?.read(this.name)) ?? found);
  }
}
