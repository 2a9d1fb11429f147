import { expect, test } from '@jest/globals';
import { dueHosts, hostStatus } from '../../../../src/provision/tasks/host-status.ts';
import { addressRecord, recordName } from '../../../../src/provision/tasks/records.ts';

const task = { task: { name: 'setup' }, key: 'new' };
const host = { id: 'web', host: '10.0.0.1' };
const LEFT = 'left to a newer build';

/** Build 12 of the job `deploy` made run 3. The attempt that asks is run 9. */
function statusWith(record, { build = '20', forced = [] }) {
  const runs = [{ id: 'run-3', build: { job: 'deploy', name: '12' } }];
  const records = record ? { [recordName('web')]: { run: 'run-5', job: 'deploy', build: '13', ...record } } : {};
  const attempt = { runId: 'run-9', build: { job: 'deploy', name: build }, forced };
  return hostStatus(task, host, { ...attempt, runs, records: { tasks: { setup: records } } });
}

test.each([
  ['it has no record', undefined, {}, 'due'],
  ['it has the same key', { key: 'new' }, {}, 'up to date'],
  ['it has another key', { key: 'old' }, {}, 'due'],
  ['it has the same address', { key: 'new', address: addressRecord(host) }, {}, 'up to date'],
  ['it had another address', { key: 'new', address: addressRecord({ host: '10.0.0.2' }) }, {}, 'due'],
  ['it had another port', { key: 'new', address: addressRecord({ ...host, port: 2222 }) }, {}, 'due'],
  ['a rerun has taken the state back', { key: 'old', rolled_back: true }, { build: '12.1' }, 'due'],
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

test('hosts that failed go last, and the latest failure at the very end', () => {
  const hosts = ['a', 'b', 'c', 'd'].map((id) => ({ id, host: id }));
  const setup = {
    [recordName('a')]: { run: 'run-2', failed: true },
    [recordName('b')]: { run: 'run-1', failed: true },
    [recordName('d')]: { run: 'run-2' },
  };
  const due = dueHosts({ ...task, hosts }, { build: {}, forced: [], records: { tasks: { setup } } });
  expect(due.map(({ id }) => id)).toEqual(['c', 'd', 'b', 'a']);
});
