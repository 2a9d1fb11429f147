import { expect, test } from '@jest/globals';
import { execaSync } from 'execa';
import fc from 'fast-check';
import { scanJson } from '../../src/config/json-syntax.ts';
import { scanHcl } from '../../src/config/scanner.ts';
import { hclString, writeBlock } from '../../src/config/write.ts';
import { Failure } from '../../src/runtime/failure.ts';
import { cleanEnv, freshDir, tool, writeFiles } from '../support/machine.ts';

const seeded = { seed: 20, numRuns: 300 };
const name = fc.constantFrom('a', 'b_1', 'with-dash', 'é', 'self', 'count');
const awkward = fc.string({
  unit: fc.constantFrom('a', ' ', '$', '%', '{', '}', '"', '\\', '\n', '#', '/*', '<<EOT', '\t', 'é', '😀'),
});
const comment = fc.constantFrom('', ' # } "', ' // ${', ' /* { */');

const { expression } = fc.letrec((tie) => ({
  expression: fc.oneof(
    { maxDepth: 4 },
    fc.constantFrom('1e3', 'true', 'a.b[0].c', '"$$${"', '"%%{ x"', '1 < 2', '4 / 2', 'a[*].b'),
    awkward.map(hclString),
    tie('expression').map((inner) => `"x \${${inner}\n} %{ if true }}%{ endif }"`),
    tie('expression').map((inner) => `(<<-EOT\n  } " # NOT_EOT \${${inner}\n}\n  EOT\n)`),
    fc
      .tuple(fc.array(tie('expression'), { maxLength: 3 }), comment)
      .map(([items, note]) => `[${note}\n${items.join(',\n')}\n]`),
    tie('expression').map((inner) => `{ key = ${inner} }`),
    tie('expression').map((inner) => `f(${inner}) ? 1 : 2`),
  ),
}));

const { body } = fc.letrec((tie) => ({
  body: fc.record({
    attributes: fc.uniqueArray(fc.tuple(name, fc.oneof(expression, fc.constant('<<EOT\n{\nEOT'))), {
      selector: ([key]) => key,
      maxLength: 3,
    }),
    note: comment,
    blocks: fc.oneof(
      { maxDepth: 3 },
      fc.constant([]),
      fc.array(fc.record({ type: name, labels: fc.array(name, { maxLength: 2 }), body: tie('body') }), {
        maxLength: 2,
      }),
    ),
  }),
}));

const print = ({ attributes, note, blocks }) =>
  [
    ...attributes.map(([key, text]) => `${key} = ${text}${text.endsWith('EOT') ? '' : note}\n`),
    ...blocks.map(
      ({ type, labels, body }) => `${type} ${labels.map((label) => `"${label}" `).join('')}{${note}\n${print(body)}}\n`,
    ),
  ].join('');
const expected = ({ attributes, blocks }) => ({
  attributes,
  blocks: blocks.map(({ body, ...head }) => ({ ...head, ...expected(body) })),
});
const found = ({ attributes, blocks }) => ({
  attributes: [...attributes].map(([key, { text }]) => [key, text.replaceAll('\r\n', '\n')]),
  blocks: blocks.map((block) => ({ type: block.type, labels: block.labels, ...found(block) })),
});

test('the scanner finds exactly the blocks and attributes that were written, with either line end', () => {
  fc.assert(
    fc.property(body, fc.constantFrom('\n', '\r\n'), (model, end) => {
      expect(found(scanHcl(print(model).replaceAll('\n', end), 'a.tf'))).toEqual(expected(model));
    }),
    seeded,
  );
});

test('what it scans is HCL to the engine too, and so is what is written back', () => {
  const originals = fc.sample(body, { ...seeded, numRuns: 60 }).map((model) => `block {\n${print(model)}}\n`);
  const copies = originals.map((text) => scanHcl(text, 'a.tf').blocks.map(writeBlock).join(''));
  expect(copies.map((text) => found(scanHcl(text, 'b.tf')))).toEqual(
    originals.map((text) => found(scanHcl(text, 'a.tf'))),
  );
  const { stderr } = execaSync(tool('terraform'), ['fmt', '-'], {
    input: [...originals, ...copies].join(''),
    env: cleanEnv(),
    reject: false,
  });
  expect(stderr).toBe('');
});

test('a file cut anywhere is scanned, or refused with its name and line', () => {
  fc.assert(
    fc.property(body, fc.nat(), (model, cut) => {
      const text = print(model);
      try {
        scanHcl(text.slice(0, cut % (text.length + 1)), 'a.tf');
      } catch (error) {
        expect([error instanceof Failure, error.message]).toEqual([
          true,
          expect.stringMatching(/^a\.tf does not parse at line \d+: [\w "={]+\.$/),
        ]);
      }
    }),
    seeded,
  );
  expect(() => scanHcl(`a = ${'['.repeat(100_000)}`, 'a.tf')).toThrow('levels are nested');
});

test('any text comes out of a string literal as it went in', () => {
  const texts = fc.sample(awkward, seeded);
  const cwd = writeFiles(freshDir(), { 'main.tf': `locals { all = [${texts.map(hclString).join(',\n')}] }` });
  const { stdout } = execaSync(tool('terraform'), ['console'], {
    cwd,
    input: 'base64encode(jsonencode(local.all))',
    env: cleanEnv(),
  });
  expect(JSON.parse(Buffer.from(stdout, 'base64').toString())).toEqual(texts);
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
