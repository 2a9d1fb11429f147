import { expect, test } from '@jest/globals';
import { heldBy, valuesInState } from '../../../src/secrets/held.ts';

const attributes = {
  id: 'ab1234cd',
  url: 'db://app:4711@host',
  json: JSON.stringify({ word: 'say "hi"' }),
  port: 5432,
};
const state = {
  lineage: 'the-lineage',
  outputs: { word: { value: { 'in-a-key': 'in-an-output' }, type: 'string' } },
  resources: [{ provider: 'terraform', instances: [{ attributes, index_key: 'in-an-address' }] }],
};

test.each([
  ...['in-an-output', 'in-a-key', 'in-an-address', 'app:4711', '4711', 'say "hi"', '5432'].map((text) => [text, true]),
  ...['1234', 'terraform', 'the-lineage', 'string', 'elsewhere', '.*'].map((text) => [text, false]),
])('that the state holds %s is %s', (secret, expected) => {
  expect(heldBy(valuesInState(JSON.stringify(state)))(secret)).toBe(expected);
});

test('a missing state holds nothing', () => {
  expect(heldBy(valuesInState(undefined))('undefined')).toBe(false);
});
