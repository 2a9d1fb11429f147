import { log } from '../../concourse/log.ts';
import { type ObjectName, parseObjectName, type Store, type StoredJournal, type Swap } from '../store.ts';
import type { Bucket } from './bucket.ts';
import { S3Failure } from './errors.ts';

/** Keeps everything under `<key>.concourse/`, outside the workspace prefix that the engine lists on every command. */
export class S3Store implements Store {
  private probed: Promise<void> | undefined;
  private conditionalWrites = true;

  constructor(private readonly bucket: Bucket) {}

  async readJournal(env: string): Promise<StoredJournal | undefined> {
    const found = await this.bucket.read(this.keyOf(env));
    return found && { text: found.text, tag: found.etag };
  }

  async swapJournal(env: string, text: string, previous: StoredJournal | undefined): Promise<Swap> {
    const key = this.keyOf(env);
    const condition = previous ? { IfMatch: previous.tag } : { IfNoneMatch: '*' };
    // Where the server does not compare, comparing just before the write leaves the smallest gap.
    if (!this.conditionalWrites && (await this.readJournal(env))?.tag !== previous?.tag) return { won: false };
    try {
      return { won: true, tag: await this.bucket.write(key, text, this.conditionalWrites ? condition : {}) };
    } catch (error) {
      if (failedCondition(error)) return { won: false };
      if (!this.conditionalWrites || !refusedCondition(error)) throw error;
      this.doWithoutConditions();
      return this.swapJournal(env, text, previous);
    }
  }

  /** Some servers refuse conditions and others ignore them. One that honours them cannot create an object twice. */
  probe(): Promise<void> {
    const create = (): Promise<unknown> => this.bucket.write(`${this.rootOf()}probe`, '', { IfNoneMatch: '*' });
    this.probed ??= create()
      .then(create)
      .then(
        () => this.doWithoutConditions(),
        // Any other fault shows in the requests that matter.
        (error) => (refusedCondition(error) ? this.doWithoutConditions() : undefined),
      );
    return this.probed;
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

  private doWithoutConditions(): void {
    if (!this.conditionalWrites) return;
    this.conditionalWrites = false;
    log.warn(
      'This S3 server has no conditional writes. Puts that run at the same moment may then lose each ' +
        "other's plans, or fail to take turns. Put their jobs in one serial group.",
    );
  }
}

function failedCondition(error: unknown): boolean {
  return error instanceof S3Failure && (error.status === 412 || error.status === 409 || error.answer === 'NoSuchKey');
}

function refusedCondition(error: unknown): boolean {
  return error instanceof S3Failure && error.status === 501;
}
