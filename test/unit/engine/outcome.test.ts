import { expect, test } from '@jest/globals';
import { kindOfLine, outcomeOf, planTextIn, versionIn, workspacesIn } from '../../../src/engine/outcome.ts';

const LOCKED = `╷
│ Error: Error acquiring the state lock
│ Lock Info:
│   ID:        4f2a
│   Who:       ci@worker
│   Created:   2026-12-25 10:44:05.123 +0100 CET
╵`;

test.each([
  ['', LOCKED, { kind: 'locked', lock: { id: '4f2a', holder: 'ci@worker', created: '2026-12-25T10:44:05+01:00' } }],
  ['', 'Error: Error acquiring the state lock\n\nCannot lock workspace', { kind: 'race' }],
  ['', 'Error: Saved plan is stale', { kind: 'stale plan' }],
  ['', '│ Error: Saved plan does not match the given state', { kind: 'stale plan' }],
  ['a.b: Creating...', 'Error: Saved plan is stale', { kind: 'failed' }],
  ['', 'Error: Invalid reference', { kind: 'failed' }],
])('after the output %j, the errors %j mean %j', (stdout, stderr, outcome) => {
  expect(outcomeOf(stdout, stderr)).toEqual(outcome);
});

test.each([
  ['Acquiring state lock. This may take a few moments...', 'waiting for lock'],
  ['\u001b[1ma.b: Refreshing state... [id=1]\u001b[0m', 'progress'],
  ['data.a.b: Read complete after 0s', 'progress'],
  ['a.b: Still creating... [10s elapsed]', 'creating'],
  ['      + input = "a.b: Reading..."', 'other'],
])('the line %j is %s', (line, kind) => {
  expect(kindOfLine(line)).toBe(kind);
});

test("a plan's text leaves out progress, and the blank lines around it", () => {
  expect(planTextIn('a.b: Refreshing state...\n\nNo changes.\n\nMore\nReleasing state lock.\n')).toBe(
    'No changes.\n\nMore',
  );
});

test('a listing gives the names of workspaces', () => {
  expect(workspacesIn('* default\n  prod\n\nThe active workspace is overridden')).toEqual(['default', 'prod']);
});

test("the version is found among a wrapper's own output", () => {
  expect(versionIn('Switching to v1.9.8\n{\n  "terraform_version": "1.9.8"\n}')).toBe('1.9.8');
});
