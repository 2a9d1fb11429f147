import { expect, test } from '@jest/globals';
import { validate } from '../../../src/options/validate.ts';

test.each([
  ['params.env.A', 131_069, (text) => ({ env: { A: text } })],
  ['params.guard.protect', 10_000, (text) => ({ guard: { protect: [text] } })],
  ['params.lock_timeout', 9999, (text) => ({ lock_timeout: `${text}s` })],
  [
    'params.provision[0].timeout',
    9999,
    (text) => ({ provision: [{ name: 't', steps: [{ local: 'true' }], timeout: `${text}s` }] }),
  ],
])('%s takes %d characters, and no more', (name, most, params) => {
  expect(() => validate('put', params('1'.repeat(most)))).not.toThrow();
  expect(() => validate('put', params('1'.repeat(most + 1)))).toThrow(`${name} is larger than the limit`);
});
