import { type Backend, workspaceOf } from '../backends/backend-type.ts';
import type { Bucket } from '../backends/s3/bucket.ts';
import type { S3Settings } from '../backends/s3/settings.ts';
import { S3States } from '../backends/s3/states.ts';
import { S3Store } from '../backends/s3/store.ts';
import type { DatedHead, States, Store } from '../backends/store.ts';
import type { BackendDir } from '../backends/workspaces/bare-backend.ts';
import { EngineStates } from '../backends/workspaces/states.ts';
import { WorkspaceStore } from '../backends/workspaces/store.ts';
import { type Engine, findEngine } from '../engine/find.ts';
import { History } from '../history/history.ts';
import type { OldStorage } from '../legacy/old-storage.ts';
import { EncryptedState, type State } from '../model/state.ts';
import type { Source } from '../options/source.ts';

/** All that one `source` reaches. The AWS SDK and the engine are each loaded only for a backend that needs them. */
export interface Site {
  readonly source: Source;
  readonly store: Store;
  readonly states: States;
  readonly oldStorage: OldStorage | undefined;
  engine(): Engine;
  /** The state's backend, through the engine. */
  backendDir(): Promise<BackendDir>;
}

/** `inputs` is a put's directory. */
export async function openSite(source: Source, inputs?: string): Promise<Site> {
  const { backend, planStore = backend, env } = source;
  const engine = (): Engine => findEngine(source.engine, source.enginePath, env.PATH, inputs);
  const dirOf = once(
    async (of): Promise<BackendDir> =>
      (await import('../backends/workspaces/bare-backend.ts')).BackendDir.open(engine(), of, env),
  );
  const bucketOf = once(
    async (of): Promise<Bucket> =>
      (await import('../backends/s3/bucket.ts')).Bucket.open(of.config as unknown as S3Settings, env),
  );
  const decrypt = async (workspace: string): Promise<State | undefined> => {
    if (!env.TF_ENCRYPTION || source.engine !== 'opentofu') throw new EncryptedState(workspace);
    return (await dirOf(backend)).workdir.pullState(workspace);
  };

  const [store, states, oldStorage] = await Promise.all([
    planStore.type === 's3'
      ? bucketOf(planStore).then((bucket) => new S3Store(bucket))
      : dirOf(planStore).then((dir) => new WorkspaceStore(dir, planStore.type)),
    backend.type === 's3'
      ? bucketOf(backend).then((bucket) => new S3States(bucket, decrypt))
      : dirOf(backend).then((dir) => new EngineStates(dir)),
    source.oldStorage && (await import('../legacy/old-storage.ts')).OldStorage.open(source.oldStorage, env),
  ]);
  return { source, store, states, oldStorage, engine, backendDir: () => dirOf(backend) };
}

/** One environment: its history, and its state. Until it has been moved, that may be in the older resource's storage. */
export class Environment {
  readonly history: History;
  readonly workspace: string;

  constructor(
    readonly site: Site,
    readonly name: string,
  ) {
    this.history = new History(site.store, name, site.source);
    this.workspace = workspaceOf(site.source.backend, name);
  }

  exists(): Promise<boolean> {
    return this.site.states.exists(this.workspace);
  }

  async head(): Promise<DatedHead | undefined> {
    return this.orOld(await this.site.states.head(this.workspace));
  }

  async state(): Promise<State | undefined> {
    return this.orOld(await this.site.states.read(this.workspace));
  }

  private async orOld<T extends DatedHead>(found: T | undefined): Promise<T | State | undefined> {
    return found && !found.empty ? found : ((await this.site.oldStorage?.find(this.name))?.state ?? found);
  }
}

function once<T>(open: (backend: Backend) => Promise<T>): (backend: Backend) => Promise<T> {
  const opened = new Map<Backend, Promise<T>>();
  return (backend) => opened.get(backend) ?? (opened.set(backend, open(backend)).get(backend) as Promise<T>);
}
