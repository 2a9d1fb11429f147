import { expect, test } from '@jest/globals';
import { scanJson } from '../../../src/config/json-syntax.ts';
import { ignoredPaths } from '../../../src/config/resources.ts';
import { scanHcl } from '../../../src/config/scanner.ts';
import { driftIn } from '../../../src/model/drift.ts';

/** The paths that drifted, given the attributes as stored, as found and as planned. */
function drifted(before, found, after, { ignored = [], refreshOnly = false, ...more } = {}) {
  const plan = {
    resource_drift: [{ address: 'a.b', change: { actions: ['update'], before, after: found } }],
    resource_changes: [{ address: 'a.b', change: { actions: ['update'], after, ...more } }],
  };
  return driftIn(plan, { refreshOnly, ignored: () => ignored }).flatMap(({ attributes }) => attributes);
}
const tags = (tags) => ({ tags });
const size = (size) => ({ size });
const block = (a, b) => ({ block: [{ a, b }] });

test.each([
  ['a changed value', size(1), size(2), size(1), ['size']],
  ['a value that the configuration changes too', size(0), size(2), size(3), ['size']],
  ['a switch turned off', size(true), size(false), size(true), ['size']],
  ['a value set by hand', size(null), size('x'), size(null), ['size']],
  ['a first tag', tags(null), tags({ A: 'x' }), tags(null), ['tags.A']],
  ['a removed tag', tags({ A: 'x', B: 'y' }), tags({ B: 'y' }), tags({ A: 'x', B: 'z' }), ['tags.A']],
  ['a tag with an odd key', tags({}), tags({ 'a.b\n': 'x' }), tags({}), ['tags["a.b\\n"]']],
  ['a tag named like a property', tags({}), tags({ constructor: 'x' }), tags({}), ['tags.constructor']],
  ['a list', size([1, 2]), size([1, 2, 3]), size([1, 2]), ['size']],
  ['a nested block', block(1, 1), block(2, 1), block(1, 1), ['block']],
])('%s is drift', (_, before, found, after, paths) => {
  expect(drifted(before, found, after)).toEqual(paths);
});

test.each([
  ['a filled-in value', size(null), size('x'), size('x')],
  ['a filled-in value that the configuration now sets', size(''), size('x'), size('y')],
  ['an empty map for none', tags(null), tags({}), tags({ A: 'x' })],
  ['reformatted JSON', size('{"a":1,"b":2}'), size('{ "b": 2, "a": 1 }'), size('{"a":3}')],
  ['a block filled in beside a configured change', block(null, 1), block('x', 1), block('x', 2)],
  ['a value that is known only after the apply', size(1), size(2), {}, { after_unknown: size(true) }],
  ['a change to a resource that will be deleted', size(1), size(2), null, { actions: ['delete'] }],
  [
    'an ignored value of a replaced resource',
    size(1),
    size(2),
    size(1),
    { actions: ['delete', 'create'], ignored: [[]] },
  ],
])('%s is no drift', (_, before, found, after, more = {}) => {
  expect(drifted(before, found, after, more)).toEqual([]);
});

test('the keys of a sensitive map are not named', () => {
  expect(drifted(tags({}), tags({ secret: 'x' }), tags({}), { after_sensitive: tags(true) })).toEqual(['tags']);
});

test('a refresh-only plan lists all that it found', () => {
  expect(drifted(size(null), size(2), size(2), { refreshOnly: true })).toEqual(['size']);
});

test.each([
  ['all', [[]]],
  ['[]', []],
  ['[tags["a,b"], # why, not\n disk[0].size, "ami",\n]', [['tags', 'a,b'], ['disk', '0', 'size'], ['ami']]],
])('ignore_changes = %s', (text, paths) => {
  const [resource] = scanHcl(`resource "a" "b" {\n lifecycle {\n ignore_changes = ${text}\n }\n}`, 'f').blocks;
  expect(ignoredPaths(resource)).toEqual(paths);
});

test('ignore_changes in a .tf.json file', () => {
  const file = { resource: { a: { b: { lifecycle: { ignore_changes: ['tags["A"]', 'ami'] } } } } };
  expect(ignoredPaths(scanJson(JSON.stringify(file), 'f').blocks[0])).toEqual([['tags', 'A'], ['ami']]);
});
