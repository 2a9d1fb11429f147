import { posix } from 'node:path';
import type { Backend } from '../backends/backend.ts';
import type { Bucket } from '../backends/s3/bucket.ts';
import { log } from '../concourse/log.ts';
import type { Env } from '../model/engine.ts';
import { parseState, type State } from '../model/state.ts';
import type { OldStorageOptions } from '../options/schema.ts';
import type { Source } from '../options/source.ts';

/** Lets a backend also see the states in `migrated_from_storage`, if that is set. */
export async function withOldStorage(backend: Backend, { oldStorage, env }: Source): Promise<Backend> {
  return oldStorage ? { ...backend, elsewhere: await OldStorage.open(oldStorage, env) } : backend;
}

/** The S3 folder in which the older resource kept states before it used backends. */
export class OldStorage {
  private constructor(
    private readonly bucket: Bucket,
    private readonly folder: string,
  ) {}

  static async open(options: OldStorageOptions, env: Env): Promise<OldStorage> {
    if (options.use_signing_v2) log.warn('use_signing_v2 has no effect: requests are signed with version 4.');
    const folder = posix.join('/', options.bucket_path, '/').slice(1);
    const settings = {
      bucket: options.bucket,
      key: folder,
      access_key: options.access_key_id,
      secret_key: options.secret_access_key,
      region: options.region_name ?? options.region ?? 'us-east-1',
      endpoint: options.endpoint,
      use_path_style: true,
      encrypt: Boolean(options.server_side_encryption || options.sse_kms_key_id),
      kms_key_id: options.sse_kms_key_id,
      sse_customer_key: '',
    };
    return new OldStorage(
      await (await import('../backends/s3/bucket.ts')).Bucket.open(settings, env, 'terraform'),
      folder,
    );
  }

  async workspaces(): Promise<string[]> {
    const keys = await this.bucket.list(this.folder);
    return keys.flatMap((key) => /^([^/]+)\.tfstate(\.tainted)?$/.exec(key)?.[1] ?? []);
  }

  async read(env: string): Promise<(State & { key: string }) | undefined> {
    for (const key of [`${this.folder}${env}.tfstate`, `${this.folder}${env}.tfstate.tainted`]) {
      const state = parseState((await this.bucket.read(key))?.value ?? '', env);
      if (state) return { ...state, key };
    }
    return undefined;
  }

  async markMoved(env: string, { key, text }: State & { key: string }): Promise<void> {
    await this.bucket.put(`${this.folder}${env}.tfstate.migrated`, { text });
    await this.bucket.delete(key);
  }
}
