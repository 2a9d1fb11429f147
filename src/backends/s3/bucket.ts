import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream, readFileSync, statSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { setTimeout } from 'node:timers/promises';
import {
  DeleteObjectCommand,
  GetObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  type PutObjectCommandInput,
  S3Client,
} from '@aws-sdk/client-s3';
import { Failure, messageOf } from '../../runtime/failure.ts';
import { scratchPath } from '../../runtime/scratch.ts';
import { connectionTo } from './connection.ts';
import { credentialsFor } from './credentials.ts';
import { explainS3, isTransient, S3Failure } from './errors.ts';
import { endpointOf, exposeToSdk, isOn, regionOf, type S3Settings } from './settings.ts';

const LARGEST_BUFFERED = 2 * 1024 * 1024;

export interface Text {
  readonly text: string;
  readonly etag: string;
  readonly modified: string | undefined;
}

export type Condition = Pick<PutObjectCommandInput, 'IfMatch' | 'IfNoneMatch'>;

/** The few S3 requests that we make, each retried as a whole, body included, and each failure explained. */
export class Bucket {
  private constructor(
    private readonly client: S3Client,
    readonly settings: S3Settings,
  ) {}

  static async open(settings: S3Settings, env: Readonly<Record<string, string>>): Promise<Bucket> {
    exposeToSdk(env, settings);
    const [region, endpoint] = [regionOf(settings), endpointOf('s3', settings)];
    if (endpoint && !URL.canParse(endpoint)) throw new Failure(`The S3 endpoint "${endpoint}" is not a URL.`);
    const credentials = await credentialsFor(settings);
    const client = new S3Client({
      region,
      endpoint,
      credentials: typeof credentials === 'function' ? () => credentials().catch(refuseSignIn) : credentials,
      requestHandler: await connectionTo(endpoint ?? `https://s3.${region}.amazonaws.com`, settings),
      forcePathStyle: isOn(settings.use_path_style ?? settings.force_path_style),
      useFipsEndpoint: !endpoint && isOn(settings.use_fips_endpoint ?? process.env.AWS_USE_FIPS_ENDPOINT),
      useDualstackEndpoint:
        !endpoint && isOn(settings.use_dualstack_endpoint ?? process.env.AWS_USE_DUALSTACK_ENDPOINT),
      maxAttempts: 1,
      // Some S3 servers reject the checksum headers that the SDK would add.
      requestChecksumCalculation: 'WHEN_REQUIRED',
      responseChecksumValidation: 'WHEN_REQUIRED',
      logger: { debug() {}, info() {}, warn() {}, error() {} },
    });
    return new Bucket(client, settings);
  }

  /** With `length`, only so many bytes from the start. */
  read(key: string, length?: number): Promise<Text | undefined> {
    const range = length === undefined ? {} : { Range: `bytes=0-${length - 1}` };
    return this.unlessMissing(`read ${key}`, async () => {
      const {
        Body,
        ETag = '',
        LastModified,
      } = await this.client.send(new GetObjectCommand({ ...this.at(key), ...range }));
      return { text: (await Body?.transformToString()) ?? '', etag: ETag, modified: LastModified?.toISOString() };
    });
  }

  download(key: string): Promise<string | undefined> {
    const file = scratchPath('download');
    return this.unlessMissing(`read ${key}`, async () => {
      const { Body } = await this.client.send(new GetObjectCommand(this.at(key)));
      await pipeline(Body as Readable, createWriteStream(file, { mode: 0o600 }));
      return file;
    });
  }

  /** Resolves to the new ETag. */
  write(key: string, body: string | Buffer, condition: Condition = {}): Promise<string | undefined> {
    const ContentMD5 = createHash('md5').update(body).digest('base64');
    return this.put(key, () => ({ Body: body, ContentMD5, ...condition }));
  }

  async upload(key: string, file: string): Promise<void> {
    const { size } = statSync(file);
    if (size <= LARGEST_BUFFERED) return void (await this.write(key, readFileSync(file)));
    // A bucket with Object Lock refuses a write that has no checksum.
    const md5 = createHash('md5');
    for await (const chunk of createReadStream(file)) md5.update(chunk);
    const ContentMD5 = md5.digest('base64');
    await this.put(key, () => ({ Body: createReadStream(file), ContentLength: size, ContentMD5 }));
  }

  async remove(Key: string): Promise<void> {
    await this.send(`delete ${Key}`, () =>
      this.client.send(new DeleteObjectCommand({ Bucket: this.settings.bucket, Key })),
    );
  }

  /** The keys under a prefix, from every page, without the prefix. */
  async list(Prefix: string): Promise<string[]> {
    const keys: string[] = [];
    let ContinuationToken: string | undefined;
    do {
      const command = new ListObjectsV2Command({ Bucket: this.settings.bucket, Prefix, ContinuationToken });
      const page = await this.send(`list ${Prefix}`, () => this.client.send(command));
      keys.push(...(page.Contents ?? []).map(({ Key = '' }) => Key.slice(Prefix.length)));
      ContinuationToken = page.IsTruncated ? page.NextContinuationToken : undefined;
    } while (ContinuationToken);
    return keys;
  }

  private async put(key: string, content: () => Partial<PutObjectCommandInput>): Promise<string | undefined> {
    const { encrypt, kms_key_id: kmsKey, acl } = this.settings;
    const object = this.at(key);
    const managed = isOn(encrypt) && !object.SSECustomerKey;
    const protection = {
      ACL: acl as PutObjectCommandInput['ACL'],
      ...(managed && {
        ServerSideEncryption: kmsKey ? ('aws:kms' as const) : ('AES256' as const),
        SSEKMSKeyId: kmsKey,
      }),
    };
    const request = () => this.client.send(new PutObjectCommand({ ...object, ...protection, ...content() }));
    return (await this.send(`write ${key}`, request)).ETag;
  }

  private at(Key: string): { Bucket: string; Key: string; SSECustomerKey?: string } {
    const { bucket: Bucket, encrypt, sse_customer_key = process.env.AWS_SSE_CUSTOMER_KEY } = this.settings;
    const customer = isOn(encrypt) &&
      sse_customer_key && { SSECustomerAlgorithm: 'AES256', SSECustomerKey: sse_customer_key };
    return { Bucket, Key, ...customer };
  }

  private async unlessMissing<T>(doing: string, request: () => Promise<T>): Promise<T | undefined> {
    try {
      return await this.send(doing, request);
    } catch (error) {
      // An empty object has no first byte for a range to start at.
      if (error instanceof S3Failure && ['NoSuchKey', 'InvalidRange'].includes(error.answer)) return undefined;
      throw error;
    }
  }

  private async send<T>(doing: string, request: () => Promise<T>): Promise<T> {
    const retries = Number(this.settings.max_retries ?? 5);
    for (let attempt = 0; ; attempt++) {
      try {
        return await request();
      } catch (error) {
        if (!(attempt < retries && isTransient(error))) throw explainS3(error, doing, this.settings);
      }
      // The first failure is most often a kept connection that the server has closed, so that retry does not wait.
      if (attempt > 0) await setTimeout(Math.min(100 * 2 ** attempt, 5000) * (1 + Math.random()));
    }
  }
}

function refuseSignIn(error: unknown): never {
  throw new Failure(`Could not get credentials for S3: ${messageOf(error)}. Check backend_config and env.`);
}
