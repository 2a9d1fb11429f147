import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { isTransient, Refusal } from '../../../../src/runtime/network/failures.ts';
import { persistFromNowOn, withRetries } from '../../../../src/runtime/network/retry.ts';

beforeEach(() => void jest.useFakeTimers({ now: 0 }));
afterEach(() => void jest.useRealTimers());

/** Plays a server that gives `error` for some seconds. Tells whether the request got through, and when it was sent. */
async function outage(seconds, error = new Refusal('busy', 503), retries = undefined) {
  const began = Date.now();
  const times = [];
  const request = async () => {
    times.push((Date.now() - began) / 1000);
    if (times.at(-1) < seconds) throw error;
    return true;
  };
  const result = withRetries(request, (each) => isTransient(each), retries).catch(() => false);
  await jest.runAllTimersAsync();
  return { succeeded: await result, times };
}

test.each([
  ['seconds', new Refusal('busy', 503, { 'retry-after': '20' }), 20],
  [
    'a date',
    new Refusal('busy', 429, { 'retry-after': 'Fri, 01 Jan 2027 00:00:30 GMT', date: 'Fri, 01 Jan 2027 00:00:00 GMT' }),
    30,
  ],
  [
    "an error of AWS's library",
    Object.assign(new Error('busy'), { $response: { headers: { 'retry-after': '7' } } }),
    7,
  ],
  ['an hour', new Refusal('busy', 503, { 'retry-after': '3600' }), 60],
  ['nonsense', new Refusal('busy', 503, { 'retry-after': 'soon' }), 0],
])('Retry-After with %s', async (_, error, seconds) => {
  const { times } = await outage(0.01, error);
  expect(times.map(Math.floor)).toEqual([0, seconds]);
});

test('a request is tried for seconds, and after a change for minutes, until one has waited in vain', async () => {
  expect((await outage(10)).succeeded).toBe(false);
  const warnings = [];
  persistFromNowOn((text) => warnings.push(text));
  expect((await outage(290)).succeeded).toBe(true);
  expect(warnings).toEqual(['A request keeps failing, and is tried for up to 5m: busy']);
  expect((await outage(10, new Refusal('denied', 403))).times).toHaveLength(1);
  expect((await outage(10, undefined, 2)).times).toHaveLength(3);
  expect((await outage(310)).succeeded).toBe(false);
  expect((await outage(10)).succeeded).toBe(false);
});
