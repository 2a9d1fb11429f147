import { expect, test } from '@jest/globals';
import { differencesBetween } from '../../../src/gates/recheck.ts';

const plan = (action, before = null, after = null, mode = 'managed') => ({
  resource_changes: [{ address: 'a.b', mode, change: { actions: [action], before, after } }],
});

test.each([
  ['planned values', plan('update', { a: 1 }, { a: 2 }), plan('update', { a: 1 }, { a: 3 })],
  ['a resource that neither plan changes', plan('no-op', { a: 1 }), plan('no-op', { a: 2 })],
  ['a data source', plan('read', null, null, 'data'), { resource_changes: [] }],
])('a difference in %s is no reason to refuse', (_, reviewed, fresh) => {
  expect(differencesBetween(reviewed, fresh)).toEqual([]);
});

test.each([
  [plan('no-op'), plan('create'), 'a.b: reviewed as "no change", and now needs "create"'],
  [plan('update'), plan('no-op'), 'a.b: reviewed as "update", and now needs "no change"'],
  [plan('update', { a: 1 }), plan('update', { a: 2 }), 'a.b: no longer as the plan saw it'],
])('a difference is named by its address, without values: %#', (reviewed, fresh, line) => {
  expect(differencesBetween(reviewed, fresh)).toEqual([line]);
});
