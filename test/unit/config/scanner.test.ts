import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { scanJson } from '../../../src/config/json-syntax.ts';
import { scanHcl } from '../../../src/config/scanner.ts';
import { Failure } from '../../../src/runtime/failure.ts';
import { body, expected, found, print, seeded } from '../../support/hcl.ts';

test('the scanner finds exactly the blocks and attributes that were written, with either line end', () => {
  fc.assert(
    fc.property(body, fc.constantFrom('\n', '\r\n'), (model, end) => {
      expect(found(scanHcl(print(model).replaceAll('\n', end), 'a.tf'))).toEqual(expected(model));
    }),
    seeded,
  );
});

test('a file cut anywhere is scanned, or refused with its name and line', () => {
  fc.assert(
    fc.property(body, fc.nat(), (model, cut) => {
      const text = print(model);
      try {
        scanHcl(text.slice(0, cut % (text.length + 1)), 'a.tf');
      } catch (error) {
        expect(error).toBeInstanceOf(Failure);
        expect(error.message).toMatch(/^a\.tf does not parse at line \d+: [\w "={]+\.$/);
      }
    }),
    seeded,
  );
  expect(() => scanHcl(`a = ${'['.repeat(100_000)}`, 'a.tf')).toThrow('levels are nested');
});

test('the JSON syntax reads as the native one, with provisioners in order', () => {
  const json = {
    resource: {
      t: {
        n: { '//': 'note', count: 2, provisioner: [{ b: { command: 'say "${f("x")}"' } }, { a: { inline: ['1'] } }] },
      },
    },
  };
  const native =
    'resource t n {\ncount = 2\nprovisioner b { command = "say \\"${f("x")}\\"" }\nprovisioner a { inline = ["1"] }\n}';
  expect(found(scanJson(JSON.stringify(json), 'a.tf.json'))).toEqual(found(scanHcl(native, 'a.tf')));
});
