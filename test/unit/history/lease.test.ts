import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { logTo } from '../../../src/concourse/log.ts';
import { History } from '../../../src/history/history.ts';
import { HeldLease } from '../../../src/history/lease.ts';
import { renewLease, takeLease } from '../../../src/history/transitions.ts';
import { MemoryStore } from '../../support/journal.ts';
import { until } from '../../support/machine.ts';

const MINUTE = 60_000;
const iso = (time) => new Date(time).toISOString();

/** Each read of the store makes 20 s pass on the step's monotonic clock. */
let elapsed = 0;
beforeEach(() => {
  elapsed = 0;
  logTo(() => {});
  jest.spyOn(performance, 'now').mockImplementation(() => elapsed);
});
afterEach(() => jest.restoreAllMocks());

/** Tries to take a lease that another put holds. `skew` is how far this worker's clock is ahead. */
async function contend({ storeClock, skew, expiresIn, renewing = false, lockTimeout = 0, length = undefined }) {
  const store = new MemoryStore();
  const start = Date.now();
  const holder = new History(store, 'prod', { keep: 1, encryptionKeys: [] });
  await holder.update(
    takeLease(
      () => ({ id: 'other', build: { label: 'other' }, expires: iso(start + expiresIn) }),
      () => true,
    ),
  );
  jest.spyOn(Date, 'now').mockImplementation(() => start + elapsed + skew);
  const seen = Object.assign(Object.create(store), {
    now: () => (storeClock ? start + elapsed : undefined),
    get: async (...request) => {
      elapsed += 20_000;
      if (renewing) await holder.update(renewLease(iso(start + elapsed + 90_000)));
      return store.get(...request);
    },
  });
  const history = new History(seen, 'prod', { keep: 1, encryptionKeys: [] });
  const held = async () => Date.parse((await history.current()).lease.expires) - start - elapsed;
  return HeldLease.hold({ history }, { build: { label: 'us' }, lockTimeout, length }, held);
}

test.each([true, false])(
  'a fast worker leaves a healthy lease alone (the store has a clock: %s)',
  async (storeClock) => {
    await expect(contend({ storeClock, skew: 3 * MINUTE, expiresIn: 90_000, renewing: true })).rejects.toThrow(
      'still being changed',
    );
  },
);

test("a slow worker takes over at once when the store's clock says that the lease has run out", async () => {
  await contend({ storeClock: true, skew: -10 * MINUTE, expiresIn: -1 });
  expect(elapsed).toBe(20_000);
});

test.each([
  [undefined, 90_000],
  [30_000, 30_000],
])("a lease of length %s is dated by the store's clock", async (length, left) => {
  expect(await contend({ storeClock: true, skew: -10 * MINUTE, expiresIn: -1, length })).toBe(left);
});

test('a lease is renewed while it is held, and released afterwards', async () => {
  const history = new History(new MemoryStore(), 'prod', { keep: 1, encryptionKeys: [] });
  const expiry = async () => (await history.current()).lease.expires;
  await HeldLease.hold({ history }, { build: { label: 'us' }, lockTimeout: 0, length: 45 }, async () => {
    for (let renewals = 0; renewals < 3; renewals++) {
      const before = await expiry();
      await until(async () => (await expiry()) > before);
    }
  });
  expect((await history.read()).lease).toBeUndefined();
});

test('without a clock, a lease that looks dead is watched for its whole length, whatever lock_timeout is', async () => {
  await contend({ storeClock: false, skew: 0, expiresIn: -10 * MINUTE, length: 30_000 });
  // The first read, and two more to cover the length.
  expect(elapsed).toBe(60_000);
});

test('a lease that a fast worker dated far ahead runs out once it is not renewed', async () => {
  await contend({ storeClock: false, skew: 0, expiresIn: 60 * MINUTE, lockTimeout: 5 * MINUTE, length: 30_000 });
  expect(elapsed).toBe(60_000);
});
