import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { posix } from 'node:path';
import { text } from 'node:stream/consumers';
import type { BackendConfig, Env } from '../../model/engine.ts';
import { digest } from '../../runtime/digest.ts';
import { Failure } from '../../runtime/failure.ts';
import type { Content } from '../../runtime/files.ts';
import { isRefusal } from '../../runtime/network/failures.ts';
import { type Call, type Headers, Rest } from '../../runtime/network/rest.ts';
import { atHome, readNamedText, settingsOf } from '../settings.ts';
import type { Condition, Fetched, Read, Stored } from '../store.ts';
import { between, type Client, type Objects } from './client.ts';
import { googleSignIn } from './gcs-sign-in.ts';

export function gcsClient(config: BackendConfig, env: Env): Client {
  const bucket = new GcsBucket(config, env);
  const prefix = posix.join('/', String(config.prefix ?? ''), '/').slice(1);
  // With the delimiter, a listing leaves out our own objects and those of other prefixes.
  const states = { ...between(bucket, ''), list: (start: string) => bucket.list(start, '/') };
  return {
    kind: 'client',
    objects: between(bucket, `${prefix}.concourse/`),
    workspaces: between(states, prefix, '.tfstate'),
    now: () => bucket.rest.clock.now(),
  };
}

/** A bucket, through the JSON API of Google Cloud Storage. A tag is an object's generation. */
class GcsBucket implements Objects {
  readonly rest: Rest;
  private readonly name: string;
  private readonly endpoint: string;
  private readonly common: Pick<Call, 'sign' | 'hints'>;
  private readonly customerKey: Headers;
  private readonly kmsKey: string;
  private exists = false;

  constructor(config: BackendConfig, env: Env) {
    const setting = settingsOf(config, env);
    const emulator = env.STORAGE_EMULATOR_HOST?.replace(/^(?!\w+:\/\/)/, 'http://').replace(/\/?$/, '/storage/v1/');
    this.rest = new Rest(env);
    this.name = setting('bucket');
    this.endpoint =
      setting('storage_custom_endpoint', 'GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT', 'GOOGLE_STORAGE_CUSTOM_ENDPOINT') ||
      (env.STORAGE_EMULATOR_HOST && emulator) ||
      'https://storage.googleapis.com/storage/v1/';
    if (!URL.canParse(this.endpoint)) throw new Failure(`The storage endpoint "${this.endpoint}" is not a URL.`);
    this.customerKey = customerKeyHeaders(setting('encryption_key', 'GOOGLE_ENCRYPTION_KEY'), env);
    this.kmsKey = setting('kms_encryption_key', 'GOOGLE_KMS_ENCRYPTION_KEY');
    const hints = { 401: 'Check the credentials in backend_config and env.' };
    this.common = { hints, sign: env.STORAGE_EMULATOR_HOST ? undefined : googleSignIn(config, env) };
  }

  async get<T>(name: string, read: Read<T>, length?: number): Promise<Fetched<T> | undefined> {
    const headers = { ...this.customerKey, ...(length && { range: `bytes=0-${length - 1}` }) };
    const call = { ...this.common, doing: `read ${this.locate(name)}`, url: this.url(name, { alt: 'media' }), headers };
    try {
      return await this.rest.send(call, async (reply) => {
        this.exists = true;
        const { 'x-goog-generation': generation, 'last-modified': time } = reply.headers;
        return { value: await read(reply), tag: String(generation), modified: time && new Date(time).toISOString() };
      });
    } catch (error) {
      // An empty object has no range to give.
      if (length && isRefusal(error, 416)) return this.get(name, read);
      if (!isRefusal(error, 404)) throw error;
      // A missing bucket gives 404 too, but fails a listing.
      if (!this.exists) await this.list(name);
      return undefined;
    }
  }

  async putIf(name: string, content: Content, condition: Condition): Promise<Stored> {
    const boundary = randomUUID();
    const part = (type: string): string => `--${boundary}\r\nContent-Type: ${type}\r\n\r\n`;
    const url = new URL(`/upload/storage/v1/b/${encodeURIComponent(this.name)}/o?uploadType=multipart`, this.endpoint);
    url.searchParams.set('name', name);
    if (this.kmsKey) url.searchParams.set('kmsKeyName', this.kmsKey);
    if (condition !== 'always') url.searchParams.set('ifGenerationMatch', condition === 'absent' ? '0' : condition.tag);
    try {
      const { generation } = await this.rest.json<{ generation: string }>({
        ...this.common,
        doing: `write ${this.locate(name)}`,
        method: 'POST',
        url,
        headers: { ...this.customerKey, 'content-type': `multipart/related; boundary=${boundary}` },
        body: [
          { text: `${part('application/json')}${JSON.stringify({ name })}\r\n${part('application/octet-stream')}` },
          content,
          { text: `\r\n--${boundary}--\r\n` },
        ],
      });
      return { tag: String(generation) };
    } catch (error) {
      // An organisation's policy also refuses with 412, and names its constraint.
      if (condition !== 'always' && isRefusal(error, 412) && !error.message.includes('constraints/')) return undefined;
      throw error;
    }
  }

  async list(prefix: string, delimiter?: string): Promise<string[]> {
    const names: string[] = [];
    let pageToken: string | undefined;
    do {
      const query = { prefix, ...(delimiter && { delimiter }), ...(pageToken && { pageToken }) };
      const page = await this.rest.json<{ items?: { name: string }[]; nextPageToken?: string }>({
        ...this.common,
        doing: `list ${this.locate(prefix)}`,
        url: this.url('', { ...query, fields: 'items(name),nextPageToken' }),
        hints: { ...this.common.hints, 404: 'So the bucket does not exist. Create it, or correct its name.' },
      });
      names.push(...(page.items ?? []).map(({ name }) => name));
      pageToken = page.nextPageToken;
    } while (pageToken);
    this.exists = true;
    return names;
  }

  async delete(name: string): Promise<void> {
    const call = { ...this.common, doing: `delete ${this.locate(name)}`, method: 'DELETE', url: this.url(name) };
    await this.rest.send(call, text).catch((error) => isRefusal(error, 404) || Promise.reject(error));
  }

  locate(name: string): string {
    return `gs://${this.name}/${name}`;
  }

  private url(name: string, query: Record<string, string> = {}): URL {
    const path = `b/${encodeURIComponent(this.name)}/o${name && `/${encodeURIComponent(name)}`}`;
    return new URL(`${path}?${new URLSearchParams(query)}`, this.endpoint);
  }
}

/** `given` is a key in base64, or the path of a file that holds one. */
function customerKeyHeaders(given: string, env: Env): Headers {
  if (!given) return {};
  const path = atHome(given, env);
  const key = Buffer.from(existsSync(path) ? readNamedText(path, 'encryption_key') : given, 'base64');
  if (key.length !== 32)
    throw new Failure("The backend's encryption_key must be 32 bytes in base64, or a file with those.");
  return {
    'x-goog-encryption-algorithm': 'AES256',
    'x-goog-encryption-key': key.toString('base64'),
    'x-goog-encryption-key-sha256': digest(key, 'base64'),
  };
}
