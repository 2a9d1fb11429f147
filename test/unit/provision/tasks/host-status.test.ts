import { expect, test } from '@jest/globals';
import { hostStatus, recordName, recordsOf } from '../../../../src/provision/tasks/host-status.ts';

const task = { task: { name: 'setup' }, key: 'new' };
const host = { id: 'web' };
const LEFT = 'left to a newer build';

/** Build 12 of the job `deploy` made run 3. The attempt that asks is run 9. */
function statusWith(record, { build = '20', forced = [] }) {
  const runs = [{ id: 'run-3', build: { job: 'deploy', name: '12' } }];
  const records = record ? { [recordName('web')]: { run: 'run-5', job: 'deploy', build: '13', ...record } } : {};
  const attempt = { runId: 'run-9', build: { job: 'deploy', name: build }, forced };
  return hostStatus({ runs, tasks: { setup: records } }, task, host, attempt);
}

test.each([
  ['it has no record', undefined, {}, 'due'],
  ['it has the same key', { key: 'new' }, {}, 'up to date'],
  ['it has another key', { key: 'old' }, {}, 'due'],
  ['its last run never finished', {}, {}, 'due'],
  ['its task is forced', { key: 'new' }, { forced: ['setup'] }, 'due'],
  ['another task is forced', { key: 'new' }, { forced: ['other'] }, 'up to date'],
  ['this forced run has done it already', { key: 'new', run: 'run-9' }, { forced: ['setup'] }, 'up to date'],
  ['a rerun finds the work of a later build', { key: 'old' }, { build: '12.1' }, LEFT],
  ['a forced rerun finds the work of a later build', { key: 'old' }, { build: '12.1', forced: ['setup'] }, LEFT],
  ['a rerun finds build 100, which is later than 12', { key: 'old', build: '100' }, { build: '12.1' }, LEFT],
  ['a rerun finds the work of an earlier build', { key: 'old', build: '9' }, { build: '12.1' }, 'due'],
  ['a rerun finds the work of another rerun', { key: 'old', build: '12.1' }, { build: '12.2' }, 'due'],
  ['a rerun finds its own unfinished work', { run: 'run-9', job: 'other' }, { build: '12.1' }, 'due'],
  ['a rerun finds later work of another job', { key: 'old', job: 'other' }, { build: '12.1' }, LEFT],
  ['a rerun finds earlier work of another job', { key: 'old', job: 'other', run: 'run-1' }, { build: '12.1' }, 'due'],
  ["a rerun's original has left the journal", { key: 'old', job: 'other', run: 'run-1' }, { build: '2.1' }, LEFT],
])("a host's status when %s", (_, record, attempt, expected) => {
  expect(statusWith(record, attempt)).toBe(expected);
});

test('the records of a task are a copy, which a run may change', () => {
  const journal = { tasks: { setup: { a: { run: 'run-1' } } } };
  recordsOf(journal, 'setup').b = { run: 'run-2' };
  expect(recordsOf(journal, 'setup')).toEqual({ a: { run: 'run-1' } });
});
