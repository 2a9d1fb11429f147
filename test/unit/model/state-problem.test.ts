import { expect, test } from '@jest/globals';
import { stateProblem } from '../../../src/model/state-problem.ts';
import { assertSamePlace } from '../../../src/stages/prepare/place.ts';

const head = (serial, lineage = 'ours', empty = false) => ({ serial, lineage, empty });

test.each([
  [undefined, head(1), undefined],
  [head(3, 'ours', true), head(1, 'adopted'), undefined],
  [head(3), head(3), undefined],
  [head(3), head(9), undefined],
  [head(3), head(4, 'ours', true), undefined],
  [head(3), undefined, 'missing'],
  [head(3), head(1, 'new', true), 'missing'],
  [head(3), head(9, 'theirs'), 'foreign'],
  [head(3), head(2), 'older'],
  [head(3), head(1, 'ours', true), 'older'],
])('after %j, the state %j has the problem %s', (left, now, kind) => {
  expect(stateProblem(left, now)?.kind).toBe(kind);
});

test.each([
  [{ AWS_REGION: 'a' }, { AWS_REGION: 'a', AWS_PROFILE: 'other', TF_VAR_X_REGION: 'b' }, 'plan', true],
  [{ GOOGLE_PROJECT: 'a' }, { GOOGLE_PROJECT: 'b' }, 'saved inputs', false],
  [{ ARM_SUBSCRIPTION_ID: 'a' }, {}, 'plan', false],
  [{}, { CLOUDSDK_COMPUTE_ZONE: 'a' }, 'plan', false],
  [{}, { CLOUDSDK_COMPUTE_ZONE: 'a' }, 'saved inputs', true],
  [{ AWS_REGION: null }, { AWS_REGION: 'any' }, 'plan', true],
  [{ AWS_REGION: null }, {}, 'plan', false],
])('made under %j, and run under %j, the %s are in the same place: %s', (place, env, of, same) => {
  const run = () => assertSamePlace({ place }, env, of);
  if (same) expect(run()).toBeUndefined();
  else expect(run).toThrow('in another place');
});
