import { expect, test } from '@jest/globals';
import { evaluateGuard } from '../../../src/gates/verdict.ts';
import { effectsOf } from '../../../src/model/summary.ts';

const change = (action, address, previous_address) => ({ action, address, previous_address });
const plan = (changes, more = {}) => ({
  intent: 'apply',
  effects: { ...effectsOf(undefined), changes },
  addresses: changes.flatMap(({ address, previous_address }) => [address, previous_address ?? address]),
  ...more,
});
const aged = (minutes) => plan([], { stored: { time: new Date(Date.now() - minutes * 60_000).toISOString() } });
const [db, web] = [change('delete', 'a.db'), change('replace', 'module.m.a.web[0]')];

test.each([
  ['no rules', {}, plan([db, web])],
  ['an update of what is protected', { protect: ['a.db'] }, plan([change('update', 'a.db')])],
  ['as many losses as max_destroy', { max_destroy: 2 }, plan([db, web])],
  ['an age within both limits', { min_plan_age: '1m', max_plan_age: '1h' }, aged(5)],
  ['a plan that was not stored, and so has no age', { min_plan_age: '1h' }, plan([])],
  [
    'the provisioning that is left of an applied plan',
    { protect: ['a.db'], max_destroy: 0 },
    plan([db], { applied: true }),
  ],
])('the guard clears %s', (_, guard, judged) => {
  expect(evaluateGuard(judged, guard)).toEqual({ findings: [], cleared: judged });
});

test.each([
  [{ protect: ['a.db'] }, plan([db]), 'protect "a.db": the plan would delete a.db'],
  [{ protect: ['a.web'] }, plan([web]), 'the plan would replace module.m.a.web[0]'],
  [{ protect: ['a.db'] }, plan([change('replace', 'a.new', 'a.db')]), 'the plan would replace a.new'],
  [{ max_destroy: 1 }, plan([db, web]), 'max_destroy 1: the plan would delete or replace 2'],
  [{ max_destroy: 0 }, plan([db]), 'max_destroy 0'],
  [{ min_plan_age: '1h' }, aged(5), 'the plan is only 5m old'],
  [{ max_plan_age: '1m' }, aged(5), 'the plan is 5m old'],
])('the guard %j refuses', (guard, judged, message) => {
  expect(evaluateGuard(judged, guard)).toEqual({
    findings: [{ severity: 'refuse', message: expect.stringContaining(message) }],
  });
});

test('a pattern that matches nothing only warns', () => {
  expect(evaluateGuard(plan([db]), { protect: ['a.bd'] })).toMatchObject({
    findings: [{ severity: 'warn' }],
    cleared: {},
  });
});
