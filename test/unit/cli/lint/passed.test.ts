import { describe, expect, test } from '@jest/globals';
import { warningsFor } from '../../../support/linting.ts';

const put = (params, more) => ({ put: 'infra', inputs: 'all', params, ...more });
const plan = (params, more) => put({ terraform_source: 'repo', plan_only: true, ...params }, more);
const apply = (params) => put({ terraform_source: 'repo', ...params });
const applyPlan = put({ plan: 'infra' });
const fetch = { get: 'infra', passed: ['first'] };
const across = (values) => [{ var: 'env', values }];

const lint = (first, next = [fetch]) =>
  warningsFor({ env_pattern: '*' }, { first: [{ get: 'repo' }, ...first], next }).filter(
    (text) => !text.startsWith('plan_run may'),
  );

describe('a job that plans and then applies', () => {
  const warning =
    'The job "first" makes a plan and then applies, so "passed" hands the plan, not the new state, to the job "next". ' +
    'Apply in one put, or make the plan on a second resource with the same source.';

  test.each([
    ['with plan', [plan(), applyPlan]],
    ['with plan_run', [plan(), put({ plan_run: true })]],
    ['with a fresh apply', [plan(), apply()]],
    ['under other names', [plan({}, { put: 'p', resource: 'infra' }), put({ plan: 'p' })]],
    ['in nested steps', [{ do: [{ try: plan() }, { in_parallel: [applyPlan] }] }]],
    ['in on_success', [plan({}, { on_success: applyPlan })]],
    ['in each round of an across', [{ across: across(['a', 'b']), do: [plan(), applyPlan] }]],
  ])('is named %s', (_, steps) => {
    expect(lint(steps)).toEqual([warning]);
  });

  test('is named if it previews first', () => {
    expect(lint([apply({ action: 'preview' }), apply()])).toEqual([expect.stringContaining('hands the preview')]);
  });

  test('is found among several passed jobs, for a get under another name', () => {
    const get = { get: 'outputs', resource: 'infra', passed: ['other', 'first'] };
    expect(lint([plan(), applyPlan], [{ in_parallel: [get] }])).toEqual([warning]);
  });

  test.each([
    ['it only plans', [plan()]],
    ['it applies in one put', [apply()]],
    ['it applies first', [apply(), plan()]],
    ['it plans on a second resource', [plan({}, { put: 'twin' }), put({ plan: 'twin' })]],
    ['it then applies another environment', [plan({ env_name: 'prod' }), apply({ env_name: 'staging' })]],
    ['it destroys only after a failure', [plan({}, { on_failure: put({ action: 'destroy' }) })]],
    ['plan_only is a variable', [plan({ plan_only: '((review))' }), apply()]],
  ])('is fine if %s', (_, steps) => {
    expect(lint(steps)).toEqual([]);
  });

  test('is fine if the next job takes only another resource from it', () => {
    expect(lint([plan(), applyPlan], [{ get: 'repo', passed: ['first'] }])).toEqual([]);
  });
});

describe('several plans on one resource', () => {
  const each = { env_name: '((.:env))' };

  test.each([
    ['on the put', plan(each, { across: across(['a', 'b']) })],
    ['around the put', { across: across(['a', 'b']), do: [{ try: plan(each) }] }],
    ['over a variable', plan(each, { across: across('((environments))') })],
  ])('are found with an across %s', (_, step) => {
    expect(lint([step])).toEqual([
      'The job "first" stores several plans on "infra" with "across", and "passed" hands only one of them to the job "next". ' +
        'Give each environment a resource of its own.',
    ]);
  });

  test('are found in separate puts', () => {
    expect(lint([{ in_parallel: [plan({ env_name: 'a' }), plan({ env_name: 'b' })] }])).toEqual([
      expect.stringContaining('stores several plans on "infra", and'),
    ]);
  });

  const several = plan(each, { across: across(['a', 'b']) });
  test.each([
    ['the across has one value', [plan(each, { across: across(['a']) })], [fetch]],
    ['the across applies', [{ across: across(['a', 'b']), ...apply(each) }], [fetch]],
    ['the put is a hook of the across', [{ across: across(['a', 'b']), task: 't', on_success: plan() }], [fetch]],
    ['each plan has its resource', [plan(), plan({}, { put: 'twin' })], [fetch]],
    ['no job takes them with passed', [several], [{ get: 'repo', passed: ['first'] }]],
    ['plan_run finds them by their files', [several], [fetch, { get: 'repo' }, put({ plan_run: true })]],
  ])('are no concern if %s', (_, first, next) => {
    expect(lint(first, next)).toEqual([]);
  });
});

describe('passed on a resource that names no environment', () => {
  test.each([{}, null, { env_name: null }, { backend_config: '((backend))' }])(
    'is found for the source %j',
    (source) => {
      expect(warningsFor(source, { next: [{ do: [fetch] }] })).toEqual([
        expect.stringMatching(/^"infra" has neither env_name nor env_pattern .* Set one of the two\.$/),
      ]);
    },
  );

  test.each([{ env_name: 'prod' }, { env_name: '((env))' }, { env_pattern: 'pr-*' }, '((source))'])(
    'is not found for the source %j',
    (source) => expect(warningsFor(source, { next: [fetch] })).toEqual([]),
  );

  test.each([{ env_name: 'prod' }, '((defaults))'])('is not found for the defaults %j', (defaults) => {
    expect(warningsFor({}, { next: [fetch] }, { resource_types: [{ name: 'terraform', defaults }] })).toEqual([]);
  });

  test.each([[undefined], [[]]])('is not found for passed: %j', (passed) => {
    expect(warningsFor({}, { next: [{ get: 'infra', passed }] })).toEqual([]);
  });
});
