import { codeOf } from '../../runtime/failure.ts';
import type { Content } from '../../runtime/files.ts';
import { isRefusal } from '../../runtime/network/failures.ts';
import { envOfKey } from '../keys.ts';
import type { StateFiles } from '../native/states.ts';
import type { Condition, Fetched, Listed, Read, Store, Stored } from '../store.ts';
import type { Bucket, Preconditions } from './bucket.ts';

/** How a server refuses conditions. */
const NOT_IMPLEMENTED = 501;
/** It has the form of an ETag, and is not that of the probe's empty object. */
const WRONG_TAG = `"${'0'.repeat(32)}"`;

/** Keeps everything under `<key>.concourse/`. That is outside the workspace prefix, which the engine lists on every command. */
export class S3Store implements Store {
  private probed: Promise<boolean> | undefined;
  private conditionalWrites = true;
  private bareTags = false;

  constructor(private readonly bucket: Bucket) {}

  get<T>(key: string, read: Read<T>): Promise<Fetched<T> | undefined> {
    return this.bucket.get(this.pathOf(key), read);
  }

  async putIf(key: string, content: Content, condition: Condition): Promise<Stored> {
    const path = this.pathOf(key);
    if (condition === 'always') return { tag: await this.bucket.put(path, content) };
    const expected = condition === 'absent' ? undefined : condition.tag;
    if (!this.conditionalWrites) {
      // The server does not compare tags, so compare just before the write, to keep the gap small.
      return (await this.bucket.read(path))?.tag === expected ? this.putIf(key, content, 'always') : undefined;
    }
    const IfMatch = this.bareTags ? expected?.replaceAll('"', '') : expected;
    try {
      return { tag: await this.bucket.put(path, content, IfMatch ? { IfMatch } : { IfNoneMatch: '*' }) };
    } catch (error) {
      if (expected && isRefusal(error, 412) && (await this.bucket.read(path, 1))?.tag === expected) {
        // The tag does match. Some releases of Ceph compare it only if it has no quotes.
        if (!IfMatch?.includes('"')) throw error;
        this.bareTags = true;
        return this.putIf(key, content, condition);
      }
      if (codeOf(error) === 'NoSuchKey' || isRefusal(error, 409, 412)) return undefined;
      if (!isRefusal(error, NOT_IMPLEMENTED)) throw error;
      this.conditionalWrites = false;
      return this.putIf(key, content, condition);
    }
  }

  async list(prefix: string): Promise<string[]> {
    return (await this.bucket.list(this.pathOf(prefix))).map((rest) => prefix + rest);
  }

  listed(key: string): Listed | undefined {
    return this.bucket.listed(this.pathOf(key));
  }

  delete(key: string): Promise<void> {
    return this.bucket.delete(this.pathOf(key));
  }

  locate(key: string): string {
    return `s3://${this.bucket.settings.bucket}/${this.pathOf(key)}`;
  }

  now(): number | undefined {
    return this.bucket.clock.now();
  }

  async probe(): Promise<boolean> {
    // Other errors are ignored here, as the next real request will report them.
    this.probed ??= this.honoursConditions().catch((error) => !isRefusal(error, NOT_IMPLEMENTED));
    if (!(await this.probed)) this.conditionalWrites = false;
    return this.conditionalWrites;
  }

  /**
   * Some servers refuse conditions, and others ignore one or both. One that honours them neither creates an object twice,
   * nor replaces it under a tag that it does not have.
   */
  private async honoursConditions(): Promise<boolean> {
    const writes = (preconditions: Preconditions): Promise<boolean> =>
      this.bucket.put(this.pathOf('probe'), { text: '' }, preconditions).then(
        () => true,
        (error) => (isRefusal(error, 409, 412) ? false : Promise.reject(error)),
      );
    const createsTwice = (await writes({ IfNoneMatch: '*' })) && (await writes({ IfNoneMatch: '*' }));
    return !createsTwice && !(await writes({ IfMatch: WRONG_TAG }));
  }

  /** Backends that differ only in `workspace_key_prefix` hold different environments, but share `default`. */
  private pathOf(key: string): string {
    const { key: stateKey, workspace_key_prefix: prefix = 'env:' } = this.bucket.settings;
    const shared = prefix === 'env:' || envOfKey(key) === 'default';
    return `${stateKey}.concourse/${shared ? '' : `prefixes/${prefix || '-'}/`}${key}`;
  }
}

/** The states, where the s3 backend keeps them. */
export function stateFilesIn(bucket: Bucket): StateFiles {
  const { key, workspace_key_prefix: folder = 'env:' } = bucket.settings;
  const prefix = folder ? `${folder}/` : '';
  const suffix = `/${key}`;
  const keyOf = (workspace: string): string => (workspace === 'default' ? key : prefix + workspace + suffix);
  return {
    get: (workspace, read, length) => bucket.get(keyOf(workspace), read, length),
    listed: (workspace) => bucket.listed(keyOf(workspace)),
    list: async () =>
      (await bucket.list(prefix)).filter((name) => name.endsWith(suffix)).map((name) => name.slice(0, -suffix.length)),
  };
}
