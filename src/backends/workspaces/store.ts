import { randomUUID } from 'node:crypto';
import { readFileSync, rmSync } from 'node:fs';
import pMap from 'p-map';
import type { StateFile } from '../../model/state.ts';
import { digest } from '../../runtime/digest.ts';
import { scratchFile } from '../../runtime/scratch.ts';
import {
  type ObjectName,
  parseObjectName,
  RESERVED_PREFIX,
  type Store,
  type StoredJournal,
  type Swap,
} from '../store.ts';
import type { BackendDir } from './bare-backend.ts';

const NAMED_JOURNAL = `${RESERVED_PREFIX}journal-`;
const HASHED_JOURNAL = `${RESERVED_PREFIX}journal0`;
/** Kubernetes needs a workspace's name to be a DNS label of at most 63 characters. */
const DNS_SAFE = /^[a-z0-9]([a-z0-9-]{0,40}[a-z0-9])?$/;
/** We encrypt objects ourselves. A get must be able to read them without the keys of the state. */
const PLAIN = { TF_ENCRYPTION: undefined };

/**
 * Keeps each object as the one output of a made-up state, in a reserved workspace of its own.
 * The engine refuses the second of two pushes that were made from the same pull, which gives compare-and-swap.
 */
export class WorkspaceStore implements Store {
  constructor(
    private readonly backend: BackendDir,
    private readonly backendType: string,
  ) {}

  async readJournal(env: string): Promise<StoredJournal | undefined> {
    const state = await this.pull(workspaceOf(env));
    const text = contentOf(state);
    const { serial = 0, lineage } = state;
    return text === undefined ? undefined : { text, tag: `${serial - (serial % 2)} ${lineage}` };
  }

  /**
   * The engine may add one to the serial that it is given. So only even serials are pushed and a tag rounds down:
   * whoever starts from the same journal then pushes the same serial, and a writer need not pull to know its tag.
   */
  async swapJournal(env: string, text: string, previous: StoredJournal | undefined): Promise<Swap> {
    const [before = 0, lineage = randomUUID()] = previous?.tag.split(' ') ?? [];
    const serial = Number(before) + 2;
    try {
      await this.push(workspaceOf(env), { serial, lineage, outputs: outputs(env, text) });
      return { won: true, tag: `${serial} ${lineage}` };
    } catch (error) {
      if ((await this.readJournal(env))?.tag === previous?.tag) throw error;
      return { won: false };
    }
  }

  async environments(): Promise<string[]> {
    const names = await pMap(
      await this.backend.listed(),
      async (name) => {
        if (name.startsWith(HASHED_JOURNAL)) return (await this.pull(name)).outputs?.env_name?.value;
        return name.startsWith(NAMED_JOURNAL) ? name.slice(NAMED_JOURNAL.length) : undefined;
      },
      { concurrency: 4 },
    );
    return names.filter((name) => typeof name === 'string');
  }

  async upload(env: string, name: ObjectName, file: string): Promise<void> {
    await this.push(workspaceOf(env, name), { serial: 1, outputs: outputs(env, readFileSync(file, 'base64')) });
  }

  async download(env: string, name: ObjectName): Promise<string | undefined> {
    const text = contentOf(await this.pull(workspaceOf(env, name)));
    return text === undefined ? undefined : scratchFile('download', Buffer.from(text, 'base64'));
  }

  async remove(env: string, name: ObjectName): Promise<void> {
    const workspace = workspaceOf(env, name);
    if (!(await this.backend.has(workspace))) return;
    // Consul splits a large state into pieces, which only a smaller state clears away.
    if (this.backendType === 'consul') await this.push(workspace, { serial: 1, outputs: {} }, ['-force']);
    await this.backend.workdir.run('default', ['workspace', 'delete', '-force', '-lock=false', workspace], {
      env: PLAIN,
    });
    this.backend.remember(workspace, false);
  }

  async objects(env: string): Promise<ObjectName[]> {
    return (await this.backend.listed()).filter((name) => name.startsWith(objectPrefix(env))).flatMap(parseObjectName);
  }

  locate(env: string, name?: ObjectName): string {
    return `the workspace "${workspaceOf(env, name)}"`;
  }

  private async pull(workspace: string): Promise<StateFile> {
    if (!(await this.backend.has(workspace))) return {};
    return JSON.parse((await this.backend.workdir.capture(workspace, ['state', 'pull'], PLAIN)).trim() || '{}');
  }

  private async push(workspace: string, state: StateFile, flags: readonly string[] = []): Promise<void> {
    const { workdir } = this.backend;
    const whole = {
      version: 4,
      terraform_version: '1.7.0',
      ...state,
      lineage: state.lineage ?? randomUUID(),
      resources: [],
    };
    const file = scratchFile('object.tfstate', JSON.stringify(whole));
    await workdir.run(workspace, ['state', 'push', workdir.lockFlag, ...flags, file], { env: PLAIN });
    this.backend.remember(workspace, true);
    rmSync(file);
  }
}

function outputs(env: string, content: string): StateFile['outputs'] {
  const output = (value: string) => ({ value, type: 'string', sensitive: true });
  return { env_name: output(env), content: output(content) };
}

function contentOf(state: StateFile): string | undefined {
  return state.outputs?.content?.value as string | undefined;
}

function workspaceOf(env: string, name?: ObjectName): string {
  if (name) return `${objectPrefix(env)}${name.id}-${name.kind}`;
  return DNS_SAFE.test(env) ? NAMED_JOURNAL + env : HASHED_JOURNAL + digest(env).slice(0, 24);
}

function objectPrefix(env: string): string {
  return `${RESERVED_PREFIX}${digest(env).slice(0, 16)}-`;
}
