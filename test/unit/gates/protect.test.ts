import { expect, test } from '@jest/globals';
import { evaluateGuard } from '../../../src/gates/verdict.ts';
import { effectsOf } from '../../../src/model/summary.ts';

const change = (actions, previous_address, address = previous_address) => ({
  mode: 'managed',
  address,
  previous_address,
  change: { actions },
});
const findings = async (protect, json) =>
  (await evaluateGuard({ intent: 'apply', effects: effectsOf(json) }, { guard: { protect }, applying: true })).findings;
const refusal = (text) => [{ rule: 'protect', severity: 'refuse', message: expect.stringContaining(text) }];

test.each([
  ['a.db', 'a.db', 'a.old'],
  ['a.db[0]', 'a.db[0]', 'a.db[1]'],
  ['a.db["x"]', 'a.db["x"]', 'a.db'],
  ['a.*', 'a.db', 'b.db'],
  ['module.m', 'module.m.a.db', 'a.db'],
  ['module.m', 'module.m.a.db', 'module.n.a.db'],
  ['module.m["x"]', 'module.m["x"].a.db', 'module.m["y"].a.db'],
])('protect %s refuses the move of %s to %s', async (pattern, from, to) => {
  expect(await findings([pattern], { resource_changes: [change(['no-op'], from, to)] })).toEqual(
    refusal(`would move ${from} to ${to}`),
  );
});

test.each([
  ['a move with an update', { resource_changes: [change(['update'], 'a.db', 'a.old')] }, 'move a.db to a.old'],
  ['a move in a refresh-only plan', { resource_drift: [change(['no-op'], 'a.db', 'a.old')] }, 'move a.db to a.old'],
  ['a forget', { resource_changes: [change(['forget'], 'a.db')] }, 'forget a.db'],
  ['a replacement that forgets', { resource_changes: [change(['create', 'forget'], 'a.db')] }, 'replace a.db'],
])('protect refuses %s', async (_, json, text) => {
  expect(await findings(['a.db'], json)).toEqual(refusal(text));
});

test.each([
  [['a.db'], 'a.db', 'a.db[0]'],
  [['a.db'], 'a.db', 'module.m.a.db'],
  [['a.db'], 'a.new', 'a.db'],
  [['a.db', 'a.main'], 'a.db', 'a.main'],
  [['a.db'], 'a.web', 'a.app'],
])('protect %j clears the move of %s to %s', async (patterns, from, to) => {
  expect(await findings(patterns, { resource_changes: [change(['no-op'], from, to)] })).toEqual([]);
});
