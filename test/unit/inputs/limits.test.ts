import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { parse, stringify } from 'lossless-json';
import { parseDocument, stringify as toYaml } from 'yaml';
import { parsePipeline } from '../../../src/cli/pipeline.ts';
import { scanJson } from '../../../src/config/json-syntax.ts';
import { scanHcl } from '../../../src/config/scanner.ts';
import { parseYaml } from '../../../src/inputs/yaml.ts';
import { readLimited } from '../../../src/runtime/files.ts';
import { assertJsonWithinLimits, exactNumber, parseJson } from '../../../src/runtime/json.ts';
import { seeded } from '../../support/hcl.ts';

const nested = (levels, inner = '') => '['.repeat(levels) + inner + ']'.repeat(levels);
const yaml = (text) => parseYaml(text, 'f');
const json = (text) => assertJsonWithinLimits(text, 'f');

test.each([
  ['levels of JSON', 500, (n) => json(nested(n)), '500 levels'],
  ['levels of YAML', 500, (n) => yaml(nested(n, 'x')), '500 levels'],
  ['levels of YAML in blocks', 500, (n) => yaml(`${'- '.repeat(n)}x`), '500 levels'],
  ['levels through an alias', 500, (n) => yaml(`- &a ${nested(300)}\n- ${nested(n - 301, '*a')}`), '500 levels'],
  ['levels of .tf.json', 500, (n) => scanJson(nested(n), 'f'), '500 levels'],
  ['JSON values', 500_000, (n) => json(JSON.stringify(Array(n).fill(0))), '500,000 keys and values'],
  ['uses of a 1 MiB anchor', 15, (n) => yaml(`[&a ${'x'.repeat(2 ** 20)}${', *a'.repeat(n)}]`), '16 MiB'],
  ['lines of a YAML block', 749_994, (n) => yaml(`a: |\n${' x\n'.repeat(n)}`), '750,000 YAML tokens'],
  ['HCL blocks', 400_000, (n) => scanHcl('a {}\n'.repeat(n), 'f'), '400,000 blocks'],
])('%s: %d are read, and one more is refused', (_, limit, read, message) => {
  expect(() => read(limit)).not.toThrow();
  expect(() => read(limit + 1)).toThrow(new RegExp(`^f .*limit of ${message}`));
});

test.each([
  ['a: &a [*a]', 'line 1: an alias is inside its own anchor'],
  ['a: &a\n  <<: *a', 'line 2: an alias is inside its own anchor'],
  ['a: *b', 'line 1: an alias has no anchor'],
  ['a: {<<: 1}', 'line 1: a merge key is not given a map'],
  ['a: 1\n---\na: 2', 'line 2: it holds more than one document'],
  ['a:\n  b:\n    c: "\\q"', 'line 3: bad dq escape'],
])('the YAML %j is refused', (text, message) => {
  expect(() => yaml(text)).toThrow(`f does not parse at ${message}.`);
});

test.each([
  'a: &a {x: 1, z: 1}\nb: &b {x: 2, w: 2}\nc: {z: 3, <<: [*a, *b], w: 4}',
  'a: &a 1\nb: &a [&a 2]\nc: *a',
  '&k a: 1\nb: *k',
  'a: [b: 1, c, !!str 1]\n? d\n"<<x": 2',
])('YAML %j has the content that the library gives it', (text) => {
  expect(yaml(text)).toEqual(parseDocument(text, { merge: true, logLevel: 'silent' }).toJS());
});

test('any value survives YAML', () => {
  fc.assert(
    fc.property(fc.jsonValue(), (value) => {
      const text = toYaml([value, value], { defaultStringType: 'QUOTE_DOUBLE' });
      expect(stringify(yaml(text))).toBe(JSON.stringify([value, value]));
    }),
    seeded,
  );
});

test('JSON with a long number is read as lossless-json reads it', () => {
  fc.assert(
    fc.property(fc.jsonValue(), (value) => {
      const text = `[${JSON.stringify(value)}, "\\\\", "\\":12345678901234567890", -12345678901234567890.5e400]`;
      expect(stringify(parseJson(text))).toBe(stringify(parse(text, null, exactNumber)));
    }),
    seeded,
  );
});

test('a file with no end is refused', () => {
  expect(() => readLimited('/dev/zero', 'f')).toThrow('f is larger than the limit of 16 MiB');
});

test('a job in a pipeline has at most 2,000 steps', () => {
  const read = (steps) => parsePipeline(`jobs:\n- plan:\n${'  - get: a\n'.repeat(steps)}`, 'f');
  expect(read(2000).steps).toHaveLength(2000);
  expect(() => read(2001)).toThrow('A job in f is larger than the limit of 2,000');
});
