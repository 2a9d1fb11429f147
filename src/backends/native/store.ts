import { Readable } from 'node:stream';
import type { Content } from '../../runtime/files.ts';
import { envOfKey, JOURNALS, objectOfKey } from '../keys.ts';
import type { Condition, Fetched, NoClient, Reached, Read, States, Store, Stored } from '../store.ts';
import type { Client } from './client.ts';
import { OlderHistory } from './older-history.ts';
import { DirectStates } from './states.ts';

/** The tag of whatever is still in a workspace. */
const UNMOVED = 'unmoved';

/** The store and the states that a client reaches, or else why there is no native client. */
export function overClient(
  client: Client | NoClient,
  decrypt: States['read'],
): ({ kind: 'reached' } & Reached) | NoClient {
  if (client.kind === 'no-client') return client;
  return { kind: 'reached', store: new NativeStore(client), states: new DirectStates(client.workspaces, decrypt) };
}

/** Our objects in a backend that we have a client for. A history that is still in workspaces moves at its first write. */
class NativeStore implements Store {
  private readonly older: OlderHistory;
  private readonly inspected = new Set<string>();

  constructor(private readonly client: Client) {
    this.older = new OlderHistory(client);
  }

  async get<T>(key: string, read: Read<T>): Promise<Fetched<T> | undefined> {
    const found = await this.client.objects.get(key, read);
    if (found) return found;
    const content = await this.older.read(key);
    if (content instanceof Buffer) return { value: await read(Readable.from(content)), tag: UNMOVED };
    // A put may have moved it between our two reads. Only a journal leaves a marker that says so.
    return content === 'moved' || objectOfKey(key) ? this.client.objects.get(key, read) : undefined;
  }

  async putIf(key: string, content: Content, condition: Condition): Promise<Stored> {
    const env = objectOfKey(key) ? undefined : envOfKey(key);
    if (env && typeof condition === 'object' && condition.tag === UNMOVED) {
      await this.older.move(env);
      this.inspected.add(env);
      // The journal has a new tag, and may have changed before it moved. So the caller must read it again.
      return undefined;
    }
    if (env && typeof condition === 'object' && !this.inspected.has(env)) await this.older.inspectLeftovers(env);
    if (env) this.inspected.add(env);
    return this.client.objects.putIf(key, content, condition);
  }

  async list(prefix: string): Promise<string[]> {
    const lists = await Promise.all([
      this.client.objects.list(prefix),
      prefix === JOURNALS ? this.older.journals() : [],
    ]);
    return [...new Set(lists.flat())];
  }

  delete(key: string): Promise<void> {
    return this.client.objects.delete(key);
  }

  locate(key: string): string {
    return this.client.objects.locate(key);
  }

  now(): number | undefined {
    return this.client.now();
  }
}
