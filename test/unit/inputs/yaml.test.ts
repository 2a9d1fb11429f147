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

test.each([
  ['a: !abc123', 'line 1: a value starts with "!"'],
  ['a: !!abc123', 'starts with "!"'],
  ['a: [!vault secret]', 'starts with "!"'],
  ['a: ! b', 'starts with "!"'],
  ['a: &abc123\nb: 1', 'starts with "&"'],
  ['a:\n  b:\n  \u00a0\u00a0c: 1', 'line 3: it is indented with an invisible character'],
  ['a:b\nc: 1', 'a colon and a plain space'],
  ['n: 3\nn: 0', 'line 2: a key is set twice'],
  ['a:\n- {n: 3, "n": 0}', 'a key is set twice'],
])('YAML that would lose a value is refused: %j', (text, cause) => {
  expect(() => parseYaml(text, 'a.yml')).toThrow(cause);
});

test('a key may replace a merged one, and the standard tags hold', () => {
  const text = 'a: &a {n: 1}\nb: {<<: *a, n: !!str 2}\nc: {n: 3, <<: *a}';
  expect(parseYaml(text, 'a.yml')).toEqual({ a: { n: 1 }, b: { n: '2' }, c: { n: 3 } });
});
