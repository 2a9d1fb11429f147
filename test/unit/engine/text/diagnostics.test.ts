import { expect, test } from '@jest/globals';
import { PrintedState, QuotedVariables } from '../../../../src/engine/text/diagnostics.ts';

const STATE = { version: 4, terraform_version: '1.15.5', outputs: { a: { value: 'secret' } } };

function printed(text) {
  const state = new PrintedState();
  return {
    logged: text
      .split('\n')
      .flatMap((line) => state.pass(line))
      .join('\n'),
    kept: state.text,
  };
}

test.each([JSON.stringify(STATE, null, 2), JSON.stringify(STATE)])(
  'a printed state is kept, and not logged',
  (text) => {
    expect(printed(`before\n${text}\nafter`)).toEqual({ logged: 'before\nafter', kept: text });
  },
);

test.each(['{\n  "a": 1\n}', '{\n}', '{\n  "version": 4,\n  "a": 1\n}', '{"version":"1"}'])(
  '%j is no state',
  (text) => {
    expect(printed(text)).toEqual({ logged: text, kept: undefined });
  },
);

test.each([
  ['Error: Invalid value\n\n  on a.tfvars line 1:\n   1: secret\n\nwhy', ['   1: secret']],
  [
    '│ Warning: Odd\n│ \n│   on a.tfvars.json line 1:\n│    1: secret\n│    2: more\n│ ',
    ['│    1: secret', '│    2: more'],
  ],
  ['  + input = <<-EOT\n        Error: x\n          on a.tfvars line 1:\n        1: a step', []],
  ['Warning: Check\n\nsee\n  on a.tfvars line 1:\n   1: a step', []],
])('of %j, the lines from a variables file are %j', (text, hidden) => {
  const quoted = new QuotedVariables();
  expect(text.split('\n').filter((line) => quoted.holds(line))).toEqual(hidden);
});
