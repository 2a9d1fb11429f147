import { expect, test } from '@jest/globals';
import { resolvePut } from '../../../src/options/put.ts';

const errorFor = (params) => {
  try {
    resolvePut('/', {}, params);
  } catch (error) {
    return error.message;
  }
};

test.each('default refresh retry deploy restore require rewire describe lock display reply revision'.split(' '))(
  'action: %s leads to no action that changes anything',
  (action) => {
    expect(errorFor({ action })).not.toMatch(/Did you mean "(?!preview)/);
  },
);

test.each([[{ release: true }], [{ plan_dry: true }], [{ on_failure: true }], [{ ssh: { host_key_check: 'on' } }]])(
  '%j leads to nothing dangerous',
  (params) => {
    expect(errorFor(params)).not.toMatch(/Did you mean "(replace|plan_run|delete_on_failure|off)/);
  },
);

test.each([
  [{ action: 'destory' }, 'destroy'],
  [{ action: 'Retire' }, 'retire'],
  [{ action: 'preveiw' }, 'preview'],
  [{ 'plan-only': true }, 'plan_only'],
  [{ var_file: [] }, 'var_files'],
])('the misspelling in %j gets a hint', (params, word) => {
  expect(errorFor(params)).toContain(`Did you mean "${word}"?`);
});

test.each([
  [{ action: 'destroy', dry_run: true }, 'use "plan_only: true"'],
  [{ action: 'retire', match: '*', plan_only: true }, 'A retire has "dry_run: true"'],
  [{ action: 'retire', match: '*', env_name: 'a' }, 'destroys every environment'],
])('%j is not told to remove what holds it back', (params, advice) => {
  expect(errorFor(params)).toContain(advice);
});
