import { log } from '../runtime/log.ts';
import type { Bucket } from './s3-bucket.ts';
import { S3Failure } from './s3-errors.ts';
import { type ObjectName, parseObjectName, type Store, type StoredJournal, type Swap } from './store.ts';

/** Keeps everything under `<key>.concourse/`, outside the workspace prefix that the engine lists on every command. */
export class S3Store implements Store {
  private conditionalWrites: Promise<boolean> | undefined;

  constructor(private readonly bucket: Bucket) {}

  async readJournal(env: string): Promise<StoredJournal | undefined> {
    const found = await this.bucket.read(this.keyOf(env));
    return found && { text: found.text, tag: found.etag };
  }

  async swapJournal(env: string, text: string, previous: StoredJournal | undefined): Promise<Swap> {
    this.conditionalWrites ??= this.probe();
    const condition = previous ? { IfMatch: previous.tag } : { IfNoneMatch: '*' };
    try {
      const tag = await this.bucket.write(this.keyOf(env), text, (await this.conditionalWrites) ? condition : {});
      // Without the server's comparison, a journal must at least be read afresh before each write.
      return { won: true, tag: (await this.conditionalWrites) ? tag : undefined };
    } catch (error) {
      if (failedCondition(error)) return { won: false };
      throw error;
    }
  }

  async environments(): Promise<string[]> {
    const keys = await this.bucket.list(`${this.rootOf()}journals/`);
    return keys.flatMap((key) => /^([^/]+)\.json$/.exec(key)?.[1] ?? []);
  }

  upload(env: string, name: ObjectName, file: string): Promise<void> {
    return this.bucket.upload(this.keyOf(env, name), file);
  }

  download(env: string, name: ObjectName): Promise<string | undefined> {
    return this.bucket.download(this.keyOf(env, name));
  }

  remove(env: string, name: ObjectName): Promise<void> {
    return this.bucket.remove(this.keyOf(env, name));
  }

  async objects(env: string): Promise<ObjectName[]> {
    return (await this.bucket.list(`${this.rootOf(env)}runs/${env}/`)).flatMap(parseObjectName);
  }

  locate(env: string, name?: ObjectName): string {
    return `s3://${this.bucket.settings.bucket}/${this.keyOf(env, name)}`;
  }

  private keyOf(env: string, name?: ObjectName): string {
    return this.rootOf(env) + (name ? `runs/${env}/${name.id}/${name.kind}` : `journals/${env}.json`);
  }

  /** Backends that differ only in their workspace prefix hold different environments, except for `default`. */
  private rootOf(env?: string): string {
    const { key, workspace_key_prefix: prefix = 'env:' } = this.bucket.settings;
    return `${key}.concourse/${prefix === 'env:' || env === 'default' ? '' : `prefixes/${prefix || '-'}/`}`;
  }

  /** Some servers refuse conditions and others ignore them. One that honours them cannot create an object twice. */
  private async probe(): Promise<boolean> {
    try {
      for (const text of ['1', '2']) await this.bucket.write(`${this.rootOf()}probe`, text, { IfNoneMatch: '*' });
    } catch (error) {
      if (failedCondition(error)) return true;
      if (!(error instanceof S3Failure && error.status === 501)) {
        this.conditionalWrites = undefined;
        throw error;
      }
    }
    log.warn(
      'This S3 server has no conditional writes. Puts that run at the same moment may then lose each ' +
        "other's plans, or fail to take turns. Put their jobs in one serial group.",
    );
    return false;
  }
}

function failedCondition(error: unknown): boolean {
  return error instanceof S3Failure && (error.status === 412 || error.status === 409 || error.answer === 'NoSuchKey');
}
