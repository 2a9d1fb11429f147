import { Readable } from 'node:stream';
import { expect, test } from '@jest/globals';
import { eachLine, LONGEST_LINE } from '../../../src/concourse/lines.ts';
import { secrets } from '../../../src/secrets/step.ts';

async function linesOf(text, size, isData = undefined) {
  const [bytes, lines] = [Buffer.from(text), []];
  const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
    bytes.subarray(at * size, (at + 1) * size),
  );
  await eachLine(Readable.from(chunks), (line) => lines.push(line), isData);
  return lines;
}

test.each([1, 2, 100])('only a line feed ends a line, in chunks of %i bytes', async (size) => {
  expect(await linesOf('a\r\nb\rc\n\n€nd', size)).toEqual(['a', 'b\rc', '', '€nd']);
});

test('a long line comes in pieces that split no character', async () => {
  const text = `x${'😀'.repeat(LONGEST_LINE)}`;
  const pieces = await linesOf(text, 65_535);
  expect(pieces.length).toBeGreaterThan(1);
  expect(pieces.map((piece) => Buffer.from(piece).toString()).join('') === text).toBe(true);
});

test('no piece holds a part of a secret', async () => {
  secrets.fromStored({ secrets: ['QZQZQZ-QZQZQZ-QZQZQZ'] });
  const pieces = await linesOf('QZQZQZ-QZQZQZ-QZQZQZ '.repeat(200_000), 65_536);
  expect(pieces.filter((piece) => /[QZ]/.test(secrets.mask(piece))).length).toBe(0);
});

test('data arrives whole, however long', async () => {
  const pieces = await linesOf('d'.repeat(3 * LONGEST_LINE), 65_536, (start) => start.startsWith('d'));
  expect(pieces.map(({ length }) => length)).toEqual([3 * LONGEST_LINE]);
});
