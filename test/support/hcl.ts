// Generates HCL, with the blocks and attributes that a scan of it must find.
import fc from 'fast-check';
import { hclString } from '../../src/config/write.ts';

export const seeded = { seed: 20, numRuns: 300 };
const name = fc.constantFrom('a', 'b_1', 'with-dash', 'é', 'self', 'count');
export const awkward = fc.string({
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

export const { body } = fc.letrec((tie) => ({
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

export const print = ({ attributes, note, blocks }) =>
  [
    ...attributes.map(([key, text]) => `${key} = ${text}${text.endsWith('EOT') ? '' : note}\n`),
    ...blocks.map(
      ({ type, labels, body }) => `${type} ${labels.map((label) => `"${label}" `).join('')}{${note}\n${print(body)}}\n`,
    ),
  ].join('');
export const expected = ({ attributes, blocks }) => ({
  attributes,
  blocks: blocks.map(({ body, ...head }) => ({ ...head, ...expected(body) })),
});
export const found = ({ attributes, blocks }) => ({
  attributes: [...attributes].map(([key, { text }]) => [key, text.replaceAll('\r\n', '\n')]),
  blocks: blocks.map((block) => ({ type: block.type, labels: block.labels, ...found(block) })),
});
