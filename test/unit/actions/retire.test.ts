import { expect, test } from '@jest/globals';
import { readersFirst } from '../../../src/actions/retire/order.ts';
import { readSpared } from '../../../src/actions/retire/spared.ts';
import { remoteStatesIn } from '../../../src/environment/remote-states.ts';
import { freshDir, writeFiles } from '../../support/machine.ts';

const NAMES = ['pr-4-db', 'pr-4-web', 'pr-42-web'];
const spared = (text, exceptFile = 'names') =>
  NAMES.filter(readSpared(writeFiles(freshDir(), { names: text }), { exceptFile, groupBy: /^pr-\d+/ }));

test.each([
  ['', []],
  ['# open\r\n\r\n pr-4 \r\n', ['pr-4-db', 'pr-4-web']],
  ['pr-42-destroyed', ['pr-42-web']],
  ['pr-4?-*', ['pr-42-web']],
  ['pr-{42,43}', ['pr-42-web']],
])('an except_file of %j spares %j', (text, names) => {
  expect(spared(text)).toEqual(names);
});

test.each(['pr-4 pr-42', 'pr-4,pr-42', '["pr-4"]', '[42]', '- pr-4', '!pr-4'])('%j is no except_file', (text) => {
  expect(() => spared(text)).toThrow('line 1 of "names" is not one name or one glob');
});

test('a missing except_file is refused', () => {
  expect(() => spared('', 'absent')).toThrow('except_file: "absent" does not exist');
});

test('readers go first, through a chain, and a cycle loses nobody', () => {
  const reads = { db: [], api: ['db'], web: ['api', 'web', 'unknown'], a: ['b'], b: ['a'] };
  const ordered = readersFirst(Object.entries(reads).map(([name, reads]) => ({ name, reads })));
  expect(ordered.map(({ name }) => name)).toEqual(['web', 'api', 'db', 'b', 'a']);
});

test.each([
  ['s3', 'db', 'state', true],
  ['s3', null, 'env:/db/state', true],
  ['s3', 'db', 'another', false],
  ['gcs', 'db', 'state', false],
])('a remote state on %s, in the workspace %s with the key %s, reads "db": %s', (backend, workspace, key, reads) => {
  const attributes = { backend, workspace, config: { value: { key } } };
  const text = JSON.stringify({ resources: [{ type: 'terraform_remote_state', instances: [{ attributes }] }] });
  expect(remoteStatesIn({ text }, { type: 's3', config: { key: 'state' } }).includes('db')).toBe(reads);
});
