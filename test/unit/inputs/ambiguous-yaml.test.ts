import { expect, test } from '@jest/globals';
import { parseType } from '../../../src/config/variable-type.ts';
import { asDeclared } from '../../../src/inputs/ambiguous-yaml.ts';
import { parseYaml } from '../../../src/inputs/yaml.ts';
import { toJson } from '../../../src/runtime/json.ts';

test.each([
  ['string', '012345678901', '"012345678901"'],
  [
    'list(string)',
    '[0123, 1.10, 1e3, 0x1f, 1_000, +49, -0, NO]',
    '["0123","1.10","1e3","0x1f","1_000","+49","-0","NO"]',
  ],
  ['"map(string)"', '{a: 007}', '{"a":"007"}'],
  ['set(string)', '[12, True, ~]', '[12,true,null]'],
  ['list(number)', '[0644, 1.10, 1_000]', '[420,1.1,1000]'],
  ['bool', 'yes', 'true'],
  ['list(any)', '[se, no, 1.10]', '["se","no",1.1]'],
  ['map(any)', '{a: yes, b: no}', '{"a":true,"b":false}'],
  [undefined, '[0123, 089, 0.50, yes]', '["0123","089",0.5,true]'],
  ['tuple([string, number])', '[010, 010]', '["010",8]'],
  [
    'map(object({\n a = optional(number, (1)) # string)\n b : optional(list(string), [")"]),\n c = bool }))',
    '{k: {a: &n 010, b: [*n], c: off}}',
    '{"k":{"a":8,"b":["010"],"c":false}}',
  ],
])('a variable of type %j reads %s as %s', (type, yaml, json) => {
  expect(toJson(asDeclared(parseYaml(yaml, 'v.yml', 'both'), parseType(type), () => {}))).toBe(json);
});
