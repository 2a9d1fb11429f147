import { log, orWarn } from '../concourse/log.ts';
import { newId } from '../model/version.ts';
import { formatDuration } from '../runtime/duration.ts';
import { Failure } from '../runtime/failure.ts';
import { interrupt, pause } from '../runtime/interrupt.ts';
import type { History } from './history.ts';
import type { Build, Journal } from './journal.ts';
import { type Abandoned, expireLease, releaseLease } from './transitions.ts';

const LEASE_MS = 90_000;
const RENEWAL_MS = 20_000;

/** The right to change an environment. It runs out by itself unless it is renewed. */
export class Turn {
  readonly id = newId();
  private timer: NodeJS.Timeout | undefined;
  private held = false;

  private constructor(private readonly history: History) {}

  /** Waits for the environment, and holds it while `work` runs. `work` gets the journal as it stood when the turn came. */
  static async take<T>(
    history: History,
    build: Build,
    timeout: number,
    work: (turn: Turn, journal: Journal) => Promise<T>,
  ): Promise<T> {
    const turn = new Turn(history);
    const journal = await turn.wait(build, timeout);
    try {
      return await work(turn, journal);
    } finally {
      const failure = `Could not release "${history.envName}", which frees itself within ${formatDuration(LEASE_MS)}`;
      if (turn.held) await orWarn(failure, () => turn.finish(() => {}));
      clearInterval(turn.timer);
    }
  }

  /** Changes the journal, unless another put has taken over. */
  update<T>(change: (journal: Journal) => T): Promise<T> {
    return this.history.update((journal) => {
      if (journal.lease?.id === this.id) return change(journal);
      const reason =
        `This put lost its hold on "${this.history.envName}" to ${journal.lease?.build.label ?? 'another put'}, ` +
        'because it could not renew it in time.';
      this.held = false;
      interrupt(reason);
      throw new Failure(reason);
    });
  }

  /** Makes a last change and lets go, in one write. */
  async finish(change: (journal: Journal) => void): Promise<void> {
    clearInterval(this.timer);
    await this.update((journal) => {
      change(journal);
      releaseLease(journal);
    });
    this.held = false;
  }

  private async wait(build: Build, timeout: number): Promise<Journal> {
    const { history } = this;
    const deadline = Date.now() + timeout;
    let announced: string | undefined;
    for (let delay = 200; ; delay = Math.min(delay * 1.5, 5000)) {
      const { journal, abandoned } = await history.update((journal) => {
        const abandoned = expireLease(journal);
        journal.lease ??= { id: this.id, build, expires: expiry() };
        return { journal, abandoned };
      });
      reportAbandoned(abandoned, history.envName);
      const holder = journal.lease;
      if (holder?.id === this.id) return this.hold(journal);

      const other = `${holder?.build.label}${holder?.build.url ? ` (${holder.build.url})` : ''}`;
      if (Date.now() >= deadline) {
        throw new Failure(
          `"${history.envName}" is still being changed by ${other} after ${formatDuration(timeout)} (lock_timeout). ` +
            `Nothing was changed. Try again when it ends. If it was killed, its hold runs out at ${holder?.expires}.`,
        );
      }
      if (announced !== other) {
        log.line(`Waiting up to ${formatDuration(timeout)} for ${other}, which is changing "${history.envName}".`);
      }
      announced = other;
      await pause(Math.min(delay, deadline - Date.now()));
      await history.read();
    }
  }

  private hold(journal: Journal): Journal {
    this.held = true;
    const renew = () => this.update(({ lease }) => Object.assign(lease ?? {}, { expires: expiry() }));
    this.timer = setInterval(() => orWarn('Could not renew the hold on the environment', renew), RENEWAL_MS);
    return journal;
  }
}

export function reportAbandoned(abandoned: Abandoned | undefined, envName: string): void {
  if (!abandoned) return;
  const { build, change } = abandoned;
  log.warn(
    change
      ? `The ${change.intent} of "${envName}" that ${build.label} began at ${change.time} was interrupted, and is now ` +
          'recorded as failed. Whatever it was creating at that moment may exist without being in the state.'
      : `${build.label} was interrupted while it held "${envName}". It was changing nothing at that moment.`,
  );
}

function expiry(): string {
  return new Date(Date.now() + LEASE_MS).toISOString();
}
