import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import pMap from 'p-map';
import { RESERVED_PREFIX } from '../../model/env-name.ts';
import type { StateFile } from '../../model/state.ts';
import { digest } from '../../runtime/digest.ts';
import { mapValues } from '../../runtime/json.ts';
import { envOfKey, objectOfKey, storeKey } from '../keys.ts';
import type { Condition, Content, Store } from '../store.ts';
import type { BareBackend } from './bare-backend.ts';

const NAMED_JOURNAL = `${RESERVED_PREFIX}journal-`;
const HASHED_JOURNAL = `${RESERVED_PREFIX}journal0`;
/** Kubernetes needs a workspace's name to be a DNS label of at most 63 characters. */
const DNS_SAFE = /^[a-z0-9]([a-z0-9-]{0,40}[a-z0-9])?$/;
/** We encrypt objects ourselves, so that a get can read them without the keys of the state. */
const PLAIN = { TF_ENCRYPTION: undefined };

/**
 * A store for any backend that has workspaces. Each key is a reserved workspace, whose made-up state holds the content
 * as an output. The engine refuses the second of two pushes that started from the same state, which gives put-if.
 */
export class WorkspaceStore implements Store {
  constructor(
    private readonly backend: BareBackend,
    private readonly splitsStates: boolean,
  ) {}

  async get<T>(key: string, read: (body: Readable) => Promise<T>): Promise<{ value: T; tag: string } | undefined> {
    const { outputs, serial = 0, lineage } = await this.pull(workspaceOf(key));
    if (typeof outputs?.content?.value !== 'string') return undefined;
    const value = await read(Readable.from(Buffer.from(outputs.content.value, encodingOf(key))));
    return { value, tag: `${serial - (serial % 2)} ${lineage}` };
  }

  /**
   * The engine may add one to the serial that it is given. So we push only even serials, and a tag rounds down.
   * Writers that start from the same content then push the same serial, and each knows its new tag without a pull.
   */
  async putIf(key: string, content: Content, condition: Condition): Promise<{ tag: string } | undefined> {
    const expected = typeof condition === 'object' ? condition.tag : undefined;
    const [before = 0, lineage = randomUUID()] = expected?.split(' ') ?? [];
    const serial = Number(before) + 2;
    const bytes = 'text' in content ? Buffer.from(content.text) : readFileSync(content.file);
    const outputs = mapValues({ env_name: envOfKey(key), content: bytes.toString(encodingOf(key)) }, (value) => ({
      value,
      type: 'string',
      sensitive: true,
    }));
    try {
      await this.push(workspaceOf(key), { serial, lineage, outputs }, condition === 'always');
      return { tag: `${serial} ${lineage}` };
    } catch (error) {
      if (condition === 'always' || (await this.get(key, async () => {}))?.tag === expected) throw error;
      return undefined;
    }
  }

  async list(prefix: string): Promise<string[]> {
    const [workspaces, env] = [await this.backend.listed(), envOfKey(prefix)];
    if (env) {
      const names = workspaces.filter((name) => name.startsWith(objectPrefix(env)));
      return names.flatMap((name) => objectOfKey(name) ?? []).map((name) => storeKey(env, name));
    }
    const envOf = async (name: string): Promise<unknown> => {
      if (name.startsWith(HASHED_JOURNAL)) return (await this.pull(name)).outputs?.env_name?.value;
      return name.startsWith(NAMED_JOURNAL) ? name.slice(NAMED_JOURNAL.length) : undefined;
    };
    const names = await pMap(workspaces, envOf, { concurrency: 4 });
    return names.filter((name) => typeof name === 'string').map((name) => storeKey(name));
  }

  async delete(key: string): Promise<void> {
    const workspace = workspaceOf(key);
    if (!(await this.backend.has(workspace))) return;
    // Only pushing a smaller state removes the pieces of a split one.
    if (this.splitsStates) await this.push(workspace, { serial: 1, lineage: randomUUID(), outputs: {} }, true);
    await this.backend.cli.deleteWorkspace(workspace, { force: true, env: PLAIN });
    this.backend.remember(workspace, false);
  }

  async unlock(key: string, lockId: string): Promise<boolean> {
    const workspace = workspaceOf(key);
    if (!(await this.backend.has(workspace))) return false;
    // Consul frees any lock by its id, whatever the workspace. So first find out which lock this workspace has,
    // with a push that can overwrite nothing, because it is of another lineage.
    const state = JSON.stringify({ version: 4, serial: 0, lineage: randomUUID() });
    const { outcomeIn } = await import('../../engine/spawn.ts');
    const outcome = await this.backend.cli
      .push(workspace, state, { lockTimeout: 0, env: PLAIN })
      .then(() => undefined, outcomeIn);
    if (outcome?.kind !== 'locked' || outcome.lock.id !== lockId) return false;
    await this.backend.cli.unlock(workspace, lockId);
    return true;
  }

  locate(key: string): string {
    return `the workspace "${workspaceOf(key)}"`;
  }

  private async pull(workspace: string): Promise<StateFile> {
    if (!(await this.backend.has(workspace))) return {};
    return JSON.parse((await this.backend.cli.pull(workspace, PLAIN)).trim() || '{}');
  }

  private async push(workspace: string, state: StateFile, force: boolean): Promise<void> {
    const whole = { version: 4, terraform_version: '1.7.0', ...state, resources: [] };
    await this.backend.cli.push(workspace, JSON.stringify(whole), { force, env: PLAIN });
    this.backend.remember(workspace, true);
  }
}

/** A journal is text, which a person can read in the state. */
function encodingOf(key: string): BufferEncoding {
  return objectOfKey(key) ? 'base64' : 'utf8';
}

function workspaceOf(key: string): string {
  const [env = '', name] = [envOfKey(key), objectOfKey(key)];
  if (name) return `${objectPrefix(env)}${name.id}-${name.kind}`;
  return DNS_SAFE.test(env) ? NAMED_JOURNAL + env : HASHED_JOURNAL + digest(env).slice(0, 24);
}

function objectPrefix(env: string): string {
  return `${RESERVED_PREFIX}${digest(env).slice(0, 16)}-`;
}
