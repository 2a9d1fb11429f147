import type { IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import type { BackendConfig, EngineKind, Env } from '../../model/engine.ts';
import { digest } from '../../runtime/digest.ts';
import { Failure } from '../../runtime/failure.ts';
import type { Content } from '../../runtime/files.ts';
import { isRefusal } from '../../runtime/network/failures.ts';
import { type Call, type Headers, Rest } from '../../runtime/network/rest.ts';
import { type Setting, settingsOf } from '../settings.ts';
import type { Condition, Fetched, NoClient, Read, Stored } from '../store.ts';
import { type Account, reachAccount } from './azurerm-account.ts';
import { between, type Client, type Objects } from './client.ts';

const MISSING_ROLE =
  'With use_azuread_auth the identity needs the role Storage Blob Data Contributor. A SAS needs "racwdl" on the container.';

/** There is no client for a cloud that we do not know. */
export async function azureClient(config: BackendConfig, env: Env, engine: EngineKind): Promise<Client | NoClient> {
  const account = await reachAccount(config, env, engine);
  if (account.kind === 'no-client') return account;
  const encryption = engine === 'opentofu' ? encryptionOf(settingsOf(config, env)) : {};
  const container = new Container(account, String(config.container_name), new Rest(env), encryption);
  const key = String(config.key);
  const blobOf = (workspace: string): string => (workspace === 'default' ? key : `${key}env:${workspace}`);
  return {
    kind: 'client',
    objects: between(container, `${key}.concourse/`),
    workspaces: between(container, `${key}env:`, '', blobOf),
    now: () => container.rest.clock.now(),
  };
}

/** The headers for OpenTofu's `customer_provided_key` and `encryption_scope`. A read needs only the first. */
interface Encryption {
  readonly key?: Headers;
  readonly scope?: Headers;
}

function encryptionOf(setting: Setting): Encryption {
  const scope = setting('encryption_scope', 'ARM_ENCRYPTION_SCOPE');
  const given = setting('customer_provided_key', 'ARM_CUSTOMER_PROVIDED_KEY');
  if (!given) return scope ? { scope: { 'x-ms-encryption-scope': scope } } : {};
  if (scope) throw new Failure("The backend's customer_provided_key and encryption_scope exclude each other.");
  const key = Buffer.from(given, 'base64');
  if (key.length !== 32) throw new Failure("The backend's customer_provided_key must be 32 bytes in base64.");
  return {
    key: {
      'x-ms-encryption-algorithm': 'AES256',
      'x-ms-encryption-key': key.toString('base64'),
      'x-ms-encryption-key-sha256': digest(key, 'base64'),
    },
  };
}

/** A container, through the REST API of Azure Blob Storage. A tag is a blob's ETag. */
class Container implements Objects {
  constructor(
    private readonly account: Account,
    private readonly name: string,
    readonly rest: Rest,
    private readonly encryption: Encryption,
  ) {}

  async get<T>(name: string, read: Read<T>, length?: number): Promise<Fetched<T> | undefined> {
    const range = length ? { 'x-ms-range': `bytes=0-${length - 1}` } : undefined;
    const fetchWith = (key: Headers | undefined): Promise<Fetched<T>> =>
      this.send('read', name, { headers: { ...range, ...key } }, async (reply) => {
        const { etag = '', 'last-modified': time } = reply.headers;
        return { value: await read(reply), tag: etag, modified: time && new Date(time).toISOString() };
      });
    try {
      // A blob that was written before the key was in use must be read without it.
      return await fetchWith(this.encryption.key).catch(
        (error) => unless(error, 'BlobDoesNotUseCustomerSpecifiedEncryption') ?? fetchWith(undefined),
      );
    } catch (error) {
      // An empty blob has no range to give.
      if (length && isRefusal(error, 416)) return this.get(name, read);
      return unless(error, 'BlobNotFound');
    }
  }

  putIf(name: string, content: Content, condition: Condition): Promise<Stored> {
    const headers = {
      'x-ms-blob-type': 'BlockBlob',
      ...this.encryption.key,
      ...this.encryption.scope,
      ...(condition === 'absent' && { 'if-none-match': '*' }),
      ...(typeof condition === 'object' && { 'if-match': condition.tag }),
    };
    const call = { method: 'PUT', headers, body: [content] };
    const conflicts = ['ConditionNotMet', 'BlobAlreadyExists', 'BlobNotFound'];
    return this.send('write', name, call, async (reply) => ({ tag: reply.resume().headers.etag })).catch((error) =>
      unless(error, ...(condition === 'always' ? [] : conflicts)),
    );
  }

  async list(prefix: string): Promise<string[]> {
    const { parseListing } = await import('./azurerm-listing.ts');
    const names: string[] = [];
    let marker: string | undefined;
    do {
      const query = { restype: 'container', comp: 'list', prefix, ...(marker && { marker }) };
      const page = parseListing(await this.send('list', '', { query }, text));
      names.push(...page.names);
      marker = page.nextMarker;
    } while (marker);
    return names;
  }

  async delete(name: string): Promise<void> {
    const call = { method: 'DELETE', headers: { 'x-ms-delete-snapshots': 'include' } };
    await this.send('delete', name, call, text).catch((error) => unless(error, 'BlobNotFound'));
  }

  locate(name: string): string {
    return `${this.account.endpoint}/${this.name}/${name}`;
  }

  private async send<T>(
    verb: string,
    name: string,
    { query = {}, headers, ...call }: Partial<Call> & { query?: Record<string, string> },
    read: (reply: IncomingMessage) => Promise<T>,
  ): Promise<T> {
    const { endpoint, sas, sign } = this.account;
    const path = [this.name, ...(name ? name.split('/') : [])].map(encodeURIComponent).join('/');
    const search = [
      ...Object.entries(query).map(([key, value]) => `${key}=${encodeURIComponent(value)}`),
      sas ?? [],
    ].flat();
    const url = `${endpoint}/${path}${search.length > 0 ? '?' : ''}${search.join('&')}`;
    const doing = `${verb} ${this.locate(name || (query.prefix ?? ''))}`;
    try {
      return await this.rest.send(
        { ...call, doing, url, sign, headers: { 'x-ms-version': '2020-10-02', ...headers } },
        read,
      );
    } catch (error) {
      if (isRefusal(error, 403) && error.message.includes('PermissionMismatch')) error.message += `\n${MISSING_ROLE}`;
      throw error;
    }
  }
}

/** Throws the error, unless the server gave it one of these codes. */
function unless(error: unknown, ...codes: string[]): undefined {
  if (isRefusal(error, 404, 409, 412) && codes.includes(String(error.headers['x-ms-error-code']))) return undefined;
  throw error;
}
