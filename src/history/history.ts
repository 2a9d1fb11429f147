import { randomBytes } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import pMap from 'p-map';
import type { ObjectName, Store, StoredJournal } from '../backends/store.ts';
import { orWarn } from '../concourse/log.ts';
import { timeOfId } from '../model/version.ts';
import { digestFile } from '../runtime/digest.ts';
import { ageOf } from '../runtime/duration.ts';
import { Failure } from '../runtime/failure.ts';
import { decryptFile, encryptFile } from './encryption.ts';
import { emptyJournal, type Journal, parseJournal } from './journal.ts';
import { objectsOf, prune, without } from './keep.ts';

const ATTEMPTS = 50;
const REMEMBERED_WRITES = 32;
/** An object that no journal names may belong to a put that is still running, but not after this long. */
const ORPHAN_AGE_MS = 86_400_000;

/** One environment's journal and stored objects. */
export class History {
  /** The journal as last read or written, while it is fit to be the base of a swap. */
  private known: { stored: StoredJournal | undefined } | undefined;
  private queue: Promise<unknown> = Promise.resolve();
  private garbage: ObjectName[] = [];
  private needed: ObjectName[] = [];

  constructor(
    private readonly store: Store,
    readonly envName: string,
    private readonly settings: { readonly keep: number; readonly encryptionKeys: readonly string[] },
  ) {}

  async read(): Promise<Journal> {
    this.known = { stored: await this.store.readJournal(this.envName) };
    return this.parse(this.known.stored);
  }

  /** The journal as this step last saw it. */
  async current(): Promise<Journal> {
    return this.known ? this.parse(this.known.stored) : this.read();
  }

  /** Changes the journal by compare-and-swap. `change` runs again whenever another put was quicker. */
  update<T>(change: (journal: Journal) => T): Promise<T> {
    const result = this.queue.then(() => this.swap(change));
    this.queue = result.catch(() => {});
    return result;
  }

  /** Resolves to the digest of the content. */
  async save(name: ObjectName, file: string): Promise<string> {
    const [key] = this.settings.encryptionKeys;
    const sealed = key === undefined ? file : await encryptFile(file, this.label(name), key);
    const [digest] = await Promise.all([digestFile(file), this.store.upload(this.envName, name, sealed)]);
    return digest;
  }

  /** Resolves to a file, which matches `digest` where that is given. */
  async load(name: ObjectName, digest?: string): Promise<string | undefined> {
    const stored = await this.store.download(this.envName, name);
    const file = stored && (await decryptFile(stored, this.label(name), this.settings.encryptionKeys));
    if (!file || digest === undefined || digest === (await digestFile(file))) return file;
    throw new Failure(
      `The ${name.kind} of ${name.id} does not match its checksum, so it is refused: ${this.locate(name)} was ` +
        'changed after it was stored. Find out who can write there, and run the plan job again.',
    );
  }

  /** Like `load`, for an object that must be there. */
  async need(name: ObjectName, digest?: string): Promise<string> {
    const file = await this.load(name, digest);
    if (file) return file;
    throw new Failure(
      `The ${name.kind} of ${name.id} is not stored for "${this.envName}". It has expired, as only the newest ` +
        `${this.settings.keep} runs of each kind are kept ("keep"), or it belongs to another backend.`,
    );
  }

  /** Removes what this step's updates made needless, and with it whatever killed puts left long ago. */
  async tidy(): Promise<void> {
    const garbage = without(this.garbage.splice(0), this.needed);
    if (garbage.length === 0) return;
    await orWarn('Could not remove old stored objects', async () => {
      const old = (await this.store.objects(this.envName)).filter(({ id }) => ageOf(timeOfId(id)) > ORPHAN_AGE_MS);
      const needless = without([...garbage, ...old], this.needed);
      await pMap(needless, (name) => this.store.remove(this.envName, name), { concurrency: 4 });
    });
  }

  locate(name?: ObjectName): string {
    return this.store.locate(this.envName, name);
  }

  private async swap<T>(change: (journal: Journal) => T): Promise<T> {
    const writeId = randomBytes(6).toString('hex');
    let tried: { result: T; before: ObjectName[] } | undefined;
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      const journal = await this.current();
      const previous = this.known?.stored;
      if (tried && journal.writes.includes(writeId)) return this.written(journal, tried);

      const [before, unchanged] = [objectsOf(journal), JSON.stringify(journal)];
      tried = { result: change(journal), before };
      if (JSON.stringify(journal) === unchanged) return tried.result;
      prune(journal, this.settings.keep);
      journal.writes = [...journal.writes, writeId].slice(-REMEMBERED_WRITES);
      const text = JSON.stringify(journal);
      this.known = undefined;
      const swap = await this.store.swapJournal(this.envName, text, previous);
      if (swap.won && swap.tag) this.known = { stored: { text, tag: swap.tag } };
      if (swap.won) return this.written(journal, tried);
      await setTimeout(Math.random() * 30 * Math.min(attempt, 20));
    }
    throw new Failure(
      `The journal of "${this.envName}" is too busy: ${ATTEMPTS} attempts to write it lost to other puts.`,
    );
  }

  private written<T>(journal: Journal, { result, before }: { result: T; before: ObjectName[] }): T {
    this.needed = objectsOf(journal);
    this.garbage.push(...without(before, this.needed));
    return result;
  }

  private parse(stored: StoredJournal | undefined): Journal {
    return stored ? parseJournal(stored.text, this.envName, this.locate()) : emptyJournal(this.envName);
  }

  private label({ id, kind }: ObjectName): string {
    return `${this.envName}/${id}/${kind}`;
  }
}
