import { describe, expect, test } from '@jest/globals';
import { missingFrom, overSaved, replayVariables, variablesToSave } from '../../../src/inputs/saved-variables.ts';
import { winners } from '../../../src/model/variables.ts';

const module = {
  variables: new Map(['region', 'password', 'token', 'auto'].map((name) => [name, undefined])),
  sensitive: new Set(['password']),
  ephemeral: new Set(['token']),
  autoVariables: new Set(['auto']),
};
const from =
  (origin) =>
  (name, text, form = 'json') => ({ name, text, form, origin });
const source = from('source');
const params = from('params');
const build = from('build');
/** The text that the engine will use for each name. */
const valuesOf = (variables) => Object.fromEntries([...winners(variables)].map(([name, { text }]) => [name, text]));

describe('what is saved', () => {
  test.each([
    ['the last value', [source('region', '1'), params('region', '2')], { region: '2' }],
    ['a file over the environment', [source('region', '1'), params('region', '2', 'env')], { region: '1' }],
    ['no ephemeral variable', [params('token', '1')], {}],
    ['no undeclared variable', [params('other', '1')], {}],
    ['nothing from the environment that terraform.tfvars overrides', [params('auto', '1', 'env')], {}],
  ])('without a plan: %s', (_, given, expected) => {
    expect(valuesOf(variablesToSave(given, module, undefined))).toEqual(expected);
  });

  test.each([
    ['a value as it was given', [params('region', '1')], { region: 1 }, [params('region', '1')]],
    ['a default', [], { region: 1 }, [from('configuration')('region', '1')]],
    ['a converted value', [source('region', '1')], { region: '1' }, [{ ...source('region', '"1"'), given: '1' }]],
    ['a null', [], { region: undefined }, [from('configuration')('region', 'null')]],
    ['no ephemeral variable', [params('token', '1', 'env')], { token: 1 }, []],
    [
      'TF_VAR_region too, for provisioners',
      [source('region', 'eu', 'env')],
      { region: 'eu' },
      [source('region', 'eu', 'env'), { ...source('region', '"eu"'), given: 'eu' }],
    ],
  ])('with a plan: %s', (_, given, values, expected) => {
    const variables = Object.fromEntries(Object.entries(values).map(([name, value]) => [name, { value }]));
    expect(variablesToSave(given, module, { variables })).toEqual(expected);
  });
});

test.each([
  ['ignores a new value', params('region', '2'), { region: '1' }],
  ['ignores a variable that the plan left unset', params('password', '2'), { region: '1' }],
  ['takes an ephemeral variable', params('token', '2'), { region: '1', token: '2' }],
  ['passes on an undeclared TF_VAR_', params('other', '2', 'env'), { region: '1', other: '2' }],
  ['ignores any other undeclared variable', params('other', '2'), { region: '1' }],
])('the apply of a stored plan %s', (_, today, expected) => {
  expect(valuesOf(replayVariables([source('region', '1')], [today], module))).toEqual(expected);
});

test.each([
  ['nothing is given', source('region', 'old'), [], 'old', {}],
  ['the same is given', source('region', 'old'), [params('region', 'old')], 'old', {}],
  [
    'the text before conversion is given',
    { ...source('region', '"1"'), given: '1' },
    [params('region', '1')],
    '"1"',
    {},
  ],
  ['source has changed', source('region', 'old'), [source('region', 'new')], 'old', { kept: ['region'] }],
  ['params differ', source('region', 'old'), [params('region', 'new')], 'new', { overridden: ['region'] }],
  [
    "the params' env differs, and source has the old value",
    source('region', 'old'),
    [params('region', 'new', 'env'), source('region', 'old')],
    'new',
    { overridden: ['region'] },
  ],
  [
    'a secret in source is rotated',
    source('password', 'old'),
    [source('password', 'new')],
    'new',
    { overridden: ['password'] },
  ],
  ['a secret came from params', params('password', 'old'), [source('password', 'new')], 'old', { kept: ['password'] }],
  ['the build is another', build('build_id', 'old', 'env'), [build('build_id', 'new', 'env')], 'old', {}],
])('a put on the saved inputs, when %s', (_, saved, today, value, told) => {
  const { variables, ...lists } = overSaved([saved], today, module);
  expect(valuesOf(variables)).toEqual({ [saved.name]: value });
  expect(lists).toEqual({ overridden: [], kept: [], ...told });
});

test('a put on the saved inputs supplies what was not saved', () => {
  const { variables } = overSaved([source('region', '1')], [source('token', '2')], module);
  expect(valuesOf(variables)).toEqual({ region: '1', token: '2' });
});

test("a destroy with today's configuration takes a saved value only for what is declared and not given", () => {
  const saved = ['region', 'password', 'auto', 'removed'].map((name) => source(name, 'old'));
  expect(missingFrom([params('region', 'new')], saved, module)).toEqual([source('password', 'old')]);
});
