import { posix } from 'node:path';
import { Bucket } from '../backends/s3/bucket.ts';
import { log } from '../concourse/log.ts';
import { parseState, type State } from '../model/state.ts';
import type { OldStorage as Options } from '../options/schema.ts';

/** The S3 folder in which the older resource kept states before it used backends. */
export class OldStorage {
  private constructor(
    private readonly bucket: Bucket,
    private readonly folder: string,
  ) {}

  static async open(options: Options, env: Readonly<Record<string, string>>): Promise<OldStorage> {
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
    return new OldStorage(await Bucket.open(settings, env), folder);
  }

  async environments(): Promise<string[]> {
    const keys = await this.bucket.list(this.folder);
    return keys.flatMap((key) => /^([^/]+)\.tfstate(\.tainted)?$/.exec(key)?.[1] ?? []);
  }

  async find(env: string): Promise<{ key: string; state: State } | undefined> {
    for (const key of [`${this.folder}${env}.tfstate`, `${this.folder}${env}.tfstate.tainted`]) {
      const found = await this.bucket.read(key);
      const state = found && parseState(found.text, env);
      if (state) return { key, state };
    }
    return undefined;
  }

  async markMoved(env: string, { key, state }: { key: string; state: State }): Promise<void> {
    await this.bucket.write(`${this.folder}${env}.tfstate.migrated`, state.text);
    await this.bucket.remove(key);
  }
}
