import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import pMap from 'p-map';
import { log, orWarn } from '../../concourse/log.ts';
import type { StateFile } from '../../model/state.ts';
import { Failure } from '../../runtime/failure.ts';
import { pause } from '../../runtime/interrupt.ts';
import { dig, jsonIn } from '../../runtime/json.ts';
import { scratchFile } from '../../runtime/scratch.ts';
import { objectOfKey, storeKey } from '../keys.ts';
import {
  ANY_JOURNAL,
  contentIn,
  journalsAmong,
  objectPrefix,
  objectsAmong,
  stateHolding,
  workspaceOf,
} from '../workspaces/store.ts';
import type { Client } from './client.ts';

/** No release will read this format, so every release that keeps its history in workspaces refuses the marker. */
const MARKER_FORMAT = 1000;
/** An engine locks a journal's workspace only for one push. A lock that outlasts this is a killed put's. */
const LOCK_PATIENCE_MS = 20_000;
const LEASE_PATIENCE_MS = 300_000;

/** A journal's workspace. While a move is under way, the marker holds the journal. */
interface Found {
  readonly tag: string;
  readonly marked: boolean;
  readonly journal: string | undefined;
}

/**
 * A history that the workspace store wrote. We read its state files with no engine, and move it in steps that can each
 * be repeated: mark the journal, copy the objects, create the new journal, delete the objects, and empty the marker.
 */
export class OlderHistory {
  constructor(private readonly client: Client) {}

  async read(key: string): Promise<Buffer | 'moved' | undefined> {
    if (objectOfKey(key)) return contentIn((await this.pull(workspaceOf(key)))?.state ?? {}, key);
    const found = await this.journalAt(key);
    return found && (found.journal === undefined ? 'moved' : Buffer.from(found.journal));
  }

  async journals(): Promise<string[]> {
    const pull = async (name: string): Promise<StateFile> => (await this.pull(name))?.state ?? {};
    return journalsAmong(await this.client.workspaces.list(ANY_JOURNAL), pull);
  }

  async move(env: string): Promise<void> {
    const { objects } = this.client;
    const found = await this.mark(env);
    if (found?.journal === undefined) return;
    log.line(`Moving the history of "${env}" out of its workspaces, to ${objects.locate(storeKey(env))}.`);
    const copy = async (key: string): Promise<void> => {
      const content = await this.read(key);
      // It is gone if another put has finished the move.
      if (!(content instanceof Buffer)) return;
      const file = scratchFile('moving', content);
      await objects.putIf(key, { file }, 'absent');
      rmSync(file);
    };
    await pMap(await this.objectsOf(env), copy, { concurrency: 4 });
    await objects.putIf(storeKey(env), { text: found.journal }, 'absent');
    await this.clear(env, found);
  }

  /** For an environment whose journal is in the native store: ends a move that was cut short, or warns of a second history. */
  async inspectLeftovers(env: string): Promise<void> {
    const found = await this.journalAt(storeKey(env));
    if (found?.journal === undefined) return;
    if (found.marked) return this.clear(env, found);
    log.warn(
      `An older release of this resource has started a second history of "${env}", in the workspace ` +
        `"${workspaceOf(storeKey(env))}". Its plans are not seen here, and its puts do not wait for ours. Upgrade every ` +
        'pipeline that uses this environment, and then delete that workspace.',
    );
  }

  /** Stops the older release from writing. Resolves to the marker, once no push can overwrite it. */
  private async mark(env: string): Promise<Found | undefined> {
    const key = storeKey(env);
    const deadline = performance.now() + LEASE_PATIENCE_MS;
    let found = await this.journalAt(key);
    for (let announced = false; found?.journal !== undefined; ) {
      const holder = found.marked ? undefined : this.holderOf(found.journal);
      if (performance.now() > deadline) {
        throw new Failure(
          `The history of "${env}" cannot move while ${holder ?? 'an older release'} is changing it. Try again when that ends.`,
        );
      }
      if (holder) {
        if (!announced) log.line(`Waiting for ${holder}, which is changing "${env}" with an older release.`);
        announced = true;
        await pause(1000);
      } else {
        // A push compares and writes under the engine's lock. One that compared before our marker may still write.
        await this.awaitUnlocked(workspaceOf(key));
        if (!found.marked) await this.writeMarker(env, found.tag, found.journal);
      }
      const before = found;
      found = await this.journalAt(key);
      if (before.marked && found?.tag === before.tag) break;
    }
    return found;
  }

  private holderOf(journal: string): string | undefined {
    const lease = dig(jsonIn(journal), ['lease']);
    const live = Date.parse(String(dig(lease, ['expires']))) > (this.client.now() ?? Date.now());
    return live ? String(dig(lease, ['build', 'label'])) : undefined;
  }

  private async awaitUnlocked(workspace: string): Promise<void> {
    const deadline = performance.now() + LOCK_PATIENCE_MS;
    while (await this.client.isLocked(workspace)) {
      if (performance.now() > deadline) return this.client.breakLock?.(workspace);
      await pause(500);
    }
  }

  private async clear(env: string, marker: Found): Promise<void> {
    await orWarn(
      `Could not delete the workspaces that held the history of "${env}". The next put tries again`,
      async () => {
        const remove = (key: string): Promise<void> => this.client.workspaces.delete(workspaceOf(key));
        await pMap(await this.objectsOf(env), remove, { concurrency: 4 });
        await this.writeMarker(env, marker.tag);
      },
    );
  }

  /** The new lineage makes the engine refuse every push that started from the journal. */
  private async writeMarker(env: string, tag: string, journal?: string): Promise<void> {
    const key = storeKey(env);
    const marker = JSON.stringify({ format: MARKER_FORMAT, moved_to: this.client.objects.locate(key), journal });
    const state = stateHolding(key, Buffer.from(marker), { serial: 2, lineage: randomUUID() });
    await this.client.workspaces.putIf(workspaceOf(key), { text: JSON.stringify(state) }, { tag });
  }

  private async objectsOf(env: string): Promise<string[]> {
    return objectsAmong(await this.client.workspaces.list(objectPrefix(env)), env);
  }

  private async journalAt(key: string): Promise<Found | undefined> {
    const { state = {}, tag = '' } = (await this.pull(workspaceOf(key))) ?? {};
    const content = contentIn(state, key)?.toString();
    if (content === undefined) return undefined;
    const parsed = jsonIn(content);
    const marked = dig(parsed, ['format']) === MARKER_FORMAT;
    return { tag, marked, journal: marked ? (dig(parsed, ['journal']) as string | undefined) : content };
  }

  private async pull(workspace: string): Promise<{ state: StateFile; tag: string } | undefined> {
    const found = await this.client.workspaces.get(workspace, text);
    if (!found?.value.trim()) return undefined;
    const state = jsonIn(found.value) as StateFile | undefined;
    if (state) return { state, tag: found.tag };
    throw new Failure(
      `The workspace "${workspace}" is not valid JSON. Restore it from the backend's history, or delete it.`,
    );
  }
}
