import { expect, test } from '@jest/globals';
import { FORMAT, upgrade } from '../../../src/history/formats/current.ts';

const step = (name) => (document) => ({ ...document, steps: [...document.steps, name] });
const chain = [{ journal: step('to 2') }, { report: step('reports only') }, { journal: step('to 4') }];

test.each([
  [1, ['to 2', 'to 4']],
  [2, ['to 4']],
  [4, []],
])('a journal of format %i goes through the upgrades that follow it', (format, steps) => {
  expect(upgrade('journal', { format, steps: [] }, 'It', chain)).toEqual({ format: 4, steps });
});

test('the chain ends at the format that this release writes', () => {
  expect(upgrade('report', { format: 1 }, 'It').format).toBe(FORMAT);
});

test('a newer format is refused', () => {
  expect(() => upgrade('manifest', { format: FORMAT + 1 }, 'It')).toThrow(`It has format ${FORMAT + 1}`);
});

test.each([null, [], {}, { format: 0 }, { format: '1' }].map((each) => [each]))('%j has no format', (document) => {
  expect(upgrade('journal', document, 'It')).toBeUndefined();
});
