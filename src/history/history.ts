import { randomBytes } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { setTimeout } from 'node:timers/promises';
import pMap from 'p-map';
import { envOfKey, JOURNALS, type ObjectName, objectOfKey, runsOf, storeKey } from '../backends/keys.ts';
import type { Condition, Store } from '../backends/store.ts';
import { orWarn } from '../concourse/log.ts';
import { timeOfId } from '../model/version.ts';
import { digestFile, digest as digestOf } from '../runtime/digest.ts';
import { Failure } from '../runtime/failure.ts';
import { scratchPath } from '../runtime/scratch.ts';
import { decrypt, decryptFile, encryptFile } from './encryption.ts';
import type { Journal, Run } from './formats/current.ts';
import { emptyJournal, keysInUse, parseJournal } from './journal.ts';
import { pendingPlans } from './plan-status.ts';
import { advance, type Transition } from './transitions.ts';

const WRITE_ATTEMPTS = 50;
/** An object that no journal names may belong to a put that is still running, but not after this long. */
const ORPHAN_AGE_MS = 86_400_000;

export interface HistorySettings {
  readonly keep: number;
  readonly encryptionKeys: readonly string[];
}

/** The names of the environments that have a journal. */
export async function journalledEnvironments(store: Store): Promise<string[]> {
  return (await store.list(JOURNALS)).flatMap((key) => envOfKey(key) ?? []);
}

/** One environment's journal and stored objects. */
export class History {
  /** The journal as last read or written, and the condition under which it can be replaced. */
  private known: { journal: Journal; condition: Condition } | undefined;
  private queue: Promise<unknown> = Promise.resolve();
  /** The keys that the journal named before this step's writes, and those that it names now. */
  private readonly wereUsed = new Set<string>();
  private used = new Set<string>();
  /** Objects that no journal names are deleted if their id sorts before this one. */
  private orphansBefore: string | undefined;

  constructor(
    private readonly store: Store,
    readonly envName: string,
    private readonly settings: HistorySettings,
  ) {}

  async read(): Promise<Journal> {
    return (await this.fetch()).journal;
  }

  /** The journal as this step last saw it. */
  async current(): Promise<Journal> {
    return this.known?.journal ?? this.read();
  }

  /** The tag of the journal as this step last saw it, if there was one. */
  get tag(): string | undefined {
    return typeof this.known?.condition === 'object' ? this.known.condition.tag : undefined;
  }

  /** The time by the store's clock, if it has one. */
  storeTime(): number | undefined {
    return this.store.now?.();
  }

  /** The time by the store's clock, or else by this worker's. */
  now(): number {
    return this.storeTime() ?? Date.now();
  }

  /** Changes the journal by compare-and-swap. The transition runs again whenever another put wrote first. */
  update<Result>(change: Transition<Result>): Promise<Result> {
    const result = this.queue.then(() => this.compareAndSwap(change));
    this.queue = result.catch(() => {});
    return result;
  }

  /** Resolves to the digest of the content. */
  async save(name: ObjectName, file: string): Promise<string> {
    const [key] = this.settings.encryptionKeys;
    const sealed = key === undefined ? file : await encryptFile(file, this.label(name), key);
    const upload = this.store.putIf(storeKey(this.envName, name), { file: sealed }, 'always');
    return (await Promise.all([digestFile(file), upload]))[0];
  }

  /** Resolves to a file, which is verified against `digest` if that is given. */
  async load(name: ObjectName, digest?: string): Promise<string | undefined> {
    const file = (await this.download(name))?.file;
    if (!file || digest === undefined || digest === (await digestFile(file))) return file;
    throw this.alteredFailure(name);
  }

  /** Like `load`, for an object that must be there. */
  async require(name: ObjectName, digest?: string): Promise<string> {
    const file = await this.load(name, digest);
    if (file) return file;
    throw this.missingFailure(name);
  }

  /** Like `require`, but gives the content. One that is not encrypted never touches the disk. */
  async requireText(name: ObjectName, expected?: string): Promise<string> {
    const found = await this.store.get(storeKey(this.envName, name), async (body) =>
      Buffer.concat(await body.toArray()),
    );
    if (!found) throw this.missingFailure(name);
    const content = await decrypt(found.value, this.label(name), this.settings.encryptionKeys);
    if (expected !== undefined && expected !== digestOf(content)) throw this.alteredFailure(name);
    return content.toString();
  }

  /** Encrypts all that is still needed with the first of several keys, so that the others can be dropped. */
  async finishRotation(): Promise<void> {
    const [first, ...older] = this.settings.encryptionKeys;
    if (older.length === 0) return;
    const reseal = async (name: ObjectName, beforehand?: () => Promise<unknown>): Promise<void> => {
      const found = await this.download(name);
      if (!found || found.key === first) return;
      await beforehand?.();
      await this.save(name, found.file);
    };
    const journal = await this.current();
    const pending = pendingPlans(journal);
    // A run's report comes last, so that one under the first key shows that its other objects are too.
    const resealRun = (run: Run): Promise<void> => {
      const needed = run.objects.filter((kind) => kind === 'plan' || (kind === 'bundle' && pending.includes(run)));
      return reseal({ id: run.id, kind: 'report' }, () => pMap(needed, (kind) => reseal({ id: run.id, kind })));
    };
    await orWarn('Could not encrypt everything with the first encryption_key, so keep the others for now', async () => {
      if (journal.inputs) await reseal({ id: journal.inputs.id, kind: 'bundle' });
      await pMap(
        journal.runs.filter(({ objects }) => objects.length > 0),
        resealRun,
        { concurrency: 4, stopOnError: false },
      );
    });
  }

  /** Makes `tidy` delete every object from before this run that the journal does not name, however recent it is. */
  dropOrphansBefore(id: string): void {
    this.orphansBefore = id;
  }

  /** Deletes the objects that this step dropped from the journal, and old ones that a killed put left behind. */
  async tidy(): Promise<void> {
    const dropped = [...this.wereUsed].filter((key) => !this.used.has(key));
    this.wereUsed.clear();
    if (dropped.length === 0 && !this.orphansBefore) return;
    await orWarn('Could not remove old stored objects', async () => {
      const isOld = (id = ''): boolean =>
        id < (this.orphansBefore ?? '') || this.now() - Date.parse(timeOfId(id)) > ORPHAN_AGE_MS;
      const keys = await this.store.list(runsOf(this.envName));
      const orphans = keys.filter((key) => objectOfKey(key) && isOld(objectOfKey(key)?.id) && !this.used.has(key));
      await pMap(new Set([...dropped, ...orphans]), (key) => this.store.delete(key), { concurrency: 4 });
    });
  }

  /** Where a person finds an object, or without `name` the journal. */
  locate(name?: ObjectName): string {
    return this.store.locate(storeKey(this.envName, name));
  }

  private async download(name: ObjectName): Promise<{ file: string; key?: string } | undefined> {
    const stored = scratchPath('download');
    const found = await this.store.get(storeKey(this.envName, name), (body) =>
      pipeline(body, createWriteStream(stored, { mode: 0o600 })),
    );
    return found && decryptFile(stored, this.label(name), this.settings.encryptionKeys);
  }

  private async fetch(): Promise<{ journal: Journal; condition: Condition }> {
    const found = await this.store.get(storeKey(this.envName), text);
    this.known = found
      ? { journal: parseJournal(found.value, this.envName, this.locate()), condition: { tag: found.tag } }
      : { journal: emptyJournal(this.envName), condition: 'absent' };
    return this.known;
  }

  private async compareAndSwap<Result>(change: Transition<Result>): Promise<Result> {
    const writeId = randomBytes(6).toString('hex');
    let tried: { result: Result; base: Journal } | undefined;
    for (let attempt = 0; attempt < WRITE_ATTEMPTS; attempt++) {
      const { journal: base, condition } = this.known ?? (await this.fetch());
      // Our last write did succeed, and only its reply was lost.
      if (tried && base.writes.includes(writeId)) return this.noteWritten(base, tried);

      const { result, next } = advance(base, change, { keep: this.settings.keep, writeId });
      if (!next) return result;
      tried = { result, base };
      this.known = undefined;
      const stored = await this.store.putIf(storeKey(this.envName), { text: JSON.stringify(next) }, condition);
      if (stored?.tag) this.known = { journal: next, condition: { tag: stored.tag } };
      if (stored) return this.noteWritten(next, tried);
      await setTimeout(Math.random() * 30 * Math.min(attempt, 20));
    }
    throw new Failure(
      `The journal of "${this.envName}" is too busy: ${WRITE_ATTEMPTS} attempts to write it lost to other puts.`,
    );
  }

  /** Remembers which objects the write dropped from the journal, for `tidy`. */
  private noteWritten<Result>(journal: Journal, { result, base }: { result: Result; base: Journal }): Result {
    for (const key of keysInUse(base)) this.wereUsed.add(key);
    this.used = keysInUse(journal);
    return result;
  }

  private alteredFailure(name: ObjectName): Failure {
    return new Failure(
      `The ${name.kind} of ${name.id} does not match its checksum, so it is refused: ${this.locate(name)} was ` +
        'changed after it was stored. Find out who can write there, and run the plan job again.',
    );
  }

  private missingFailure(name: ObjectName): Failure {
    return new Failure(
      `The ${name.kind} of ${name.id} is not stored for "${this.envName}". It has expired, as only the newest ` +
        `${this.settings.keep} runs of each kind are kept ("keep"), or it belongs to another backend.`,
    );
  }

  private label({ id, kind }: ObjectName): string {
    return `${this.envName}/${id}/${kind}`;
  }
}
