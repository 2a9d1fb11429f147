import { expect, test } from '@jest/globals';
import { parseYaml } from '../../../src/inputs/yaml.ts';
import { toJson } from '../../../src/runtime/json.ts';

test.each([
  ['a: [yes, No, on, "yes", ~]', '{"a":[true,false,true,"yes",null]}'],
  [
    'a: [12345678901234567890, 0.10000000000000000001, 1_000, 0x1f, 010, 1e3, .5]',
    '{"a":[12345678901234567890,0.10000000000000000001,1000,31,8,1000,0.5]}',
  ],
  ['a: [2026-12-25, 12:30, 1.2.3, "007"]', '{"a":["2026-12-25","12:30","1.2.3","007"]}'],
  ['{on: 1, 007: 2, y: 3}', '{"on":1,"007":2,"y":3}'],
])('YAML %s', (text, json) => {
  expect(toJson(parseYaml(text, 'a.yml'))).toBe(json);
});

test('YAML whose aliases explode is refused', () => {
  const levels = Array.from(
    { length: 12 },
    (_, level) => `l${level + 1}: &l${level + 1} [${Array(9).fill(`*l${level}`)}]`,
  );
  expect(() => parseYaml(['l0: &l0 x', ...levels].join('\n'), 'a.yml')).toThrow('expand too far');
});
