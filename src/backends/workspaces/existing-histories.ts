import { Failure } from '../../runtime/failure.ts';
import { envOfKey, objectOfKey } from '../keys.ts';
import type { Fetched, NoClient, Read } from '../store.ts';
import type { BareBackend } from './bare-backend.ts';
import { WorkspaceStore } from './store.ts';

/**
 * The workspace store beside a native store that this step may not read. An environment with no journal here may have
 * one there, so it is refused, and never gets a second history.
 */
export class ExistingHistories extends WorkspaceStore {
  constructor(
    backend: BareBackend,
    splitsStates: boolean,
    private readonly noClient: NoClient,
  ) {
    super(backend, splitsStates);
  }

  override async get<T>(key: string, read: Read<T>): Promise<Fetched<T> | undefined> {
    const found = await super.get(key, read);
    if (found || objectOfKey(key)) return found;
    const { reason, closedStore } = this.noClient;
    throw new Failure(`Cannot tell whether "${envOfKey(key)}" has a history, because ${reason}. ${closedStore}`);
  }
}
