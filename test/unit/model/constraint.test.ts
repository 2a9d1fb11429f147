import { expect, test } from '@jest/globals';
import { ENGINE_VERSION, exactVersion, newestFitting, parseConstraint } from '../../../src/model/constraint.ts';

const RELEASES = ['1.9.6', '1.10.0', '1.9.10', '1.9.8', '1.9.9-rc1', '1.11.0-beta1', '2.0.0', '1.9.11+ent', 'nightly'];

test.each([
  ['~> 1.9.0, != 1.9.10', '1.9.8'],
  ['~> 1.9.0', '1.9.10'],
  ['~> 1.9', '1.10.0'],
  ['~> 1', '2.0.0'],
  ['~>1.9.9', '1.9.10'],
  ['>= 1.9.6, < 1.9.10', '1.9.8'],
  ['<= 1.9.10', '1.9.10'],
  ['> 1.10', '2.0.0'],
  ['> 2.0.0', undefined],
  ['!= 2.0.0', '1.10.0'],
  ['1.10', '1.10.0'],
  ['1.9', undefined],
  ['v1.9.6', '1.9.6'],
  ['= 1.9.9-rc1', '1.9.9-rc1'],
  ['>= 1.9.9-rc1, < 1.10', '1.9.10'],
  ['1.9.9-rc1, >= 1.9.0', undefined],
])('%s picks %s', (text, version) => {
  expect(text).toMatch(new RegExp(ENGINE_VERSION));
  expect(newestFitting(RELEASES, parseConstraint(text))).toBe(version);
});

test.each(['', '^1.9', '1.9.x', '>= 1.9 < 2', '1.9,', '=> 1.9', 'latest', '1.9.8/../x'])(
  '"%s" is no constraint',
  (text) => {
    expect(parseConstraint(text)).toBeUndefined();
    expect(text).not.toMatch(new RegExp(ENGINE_VERSION));
  },
);

test.each([
  ['1.9', '1.9.0'],
  ['>= 1.5, = v1.9.9', '1.9.9'],
  ['1.9.9-rc1', '1.9.9-rc1'],
  ['1.9.8, != 1.9.8', undefined],
  ['~> 1.9.8', undefined],
])('%s needs no list of releases if it means %s', (text, version) => {
  expect(exactVersion(parseConstraint(text))).toBe(version);
});
