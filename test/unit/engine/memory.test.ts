import { expect, test } from '@jest/globals';
import { collectorEnv } from '../../../src/engine/memory.ts';

test('the collector is relaxed only up to half of the memory', () => {
  expect(collectorEnv({}, 2 ** 31)).toEqual({ GOGC: '400', GOMEMLIMIT: '1024MiB' });
});

test.each(['GOGC', 'GOMEMLIMIT'])("the user's own %s is left alone", (name) => {
  expect(collectorEnv({ [name]: 'off' })).toEqual({});
});
