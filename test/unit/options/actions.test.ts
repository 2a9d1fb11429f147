import { expect, test } from '@jest/globals';
import { resolveAction, rulesOf } from '../../../src/options/actions.ts';
import { putProblems } from '../../../src/options/put-problems.ts';

test.each([
  [{}, { kind: 'apply' }, 'one-environment'],
  [{ action: 'destroy', plan_only: true }, { kind: 'plan', intent: 'destroy' }, undefined],
  [{ action: 'destroy', plan: 'p' }, { kind: 'stored', from: 'p', intent: 'destroy' }, 'one-environment'],
  [{ action: 'provision', plan_run: true }, { kind: 'stored', intent: 'provision' }, 'one-environment'],
  [{ action: 'approve', plan: 'p' }, { kind: 'approve', from: 'p' }, undefined],
  [{ action: 'retire', match: '*' }, { kind: 'retire', match: '*', dryRun: false }, 'matching-environments'],
])('the params %j are the action %j, which changes %s', (params, action, changes) => {
  expect(putProblems(params)).toEqual([]);
  expect(resolveAction(params)).toEqual(action);
  expect(rulesOf(params).changes).toBe(changes);
});

test.each([
  [{ action: 'provision' }, '"action: provision" needs "provision" or "reprovision".'],
  [{ action: 'destroy', replace: ['a.b'] }, 'params.replace would have no effect with "action: destroy". Remove it.'],
  [{ action: 'destroy', dry_run: true }, 'Only "action: retire" has a dry run.'],
  [{ action: 'preview', plan: 'p' }, 'A stored plan can only be applied'],
  [{ plan: 'p', targets: ['a.b'] }, 'params.targets would have no effect when a stored plan is applied.'],
])('the params %j are refused', (params, message) => {
  expect(putProblems(params)).toMatchObject([{ message: expect.stringContaining(message) }]);
});

test.each(['((action))', 'constructor', ['apply']])(
  'lint takes the action %j for one that it cannot know',
  (action) => {
    expect(rulesOf({ action })).not.toHaveProperty('changes');
    expect(rulesOf({ action }).uses).toContain('engine');
  },
);
