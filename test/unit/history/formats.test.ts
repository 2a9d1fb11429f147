import { expect, test } from '@jest/globals';
import { FORMAT, upgrade } from '../../../src/history/formats/current.ts';

const step = (name) => (document) => ({ ...document, steps: [...document.steps, name] });
const chain = [step('to 2'), step('to 3'), step('to 4')];

test.each([
  [1, ['to 2', 'to 3', 'to 4']],
  [3, ['to 4']],
  [4, []],
])('a journal of format %i goes through the upgrades that follow it', (format, steps) => {
  expect(upgrade('journal', { format, steps: [] }, 'It', chain)).toEqual({ format: 4, steps });
});

test('a journal stays in the format that the last release reads', () => {
  expect(upgrade('journal', { format: 1 }, 'It').format).toBe(1);
});

test('a newer format is refused', () => {
  expect(() => upgrade('manifest', { format: FORMAT + 1 }, 'It')).toThrow(`It has format ${FORMAT + 1}`);
});

test.each([null, [], {}, { format: 0 }, { format: '1' }].map((each) => [each]))('%j has no format', (document) => {
  expect(upgrade('journal', document, 'It')).toBeUndefined();
});
