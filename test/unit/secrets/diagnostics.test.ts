import { expect, test } from '@jest/globals';
import { DiagnosticsFilter } from '../../../src/secrets/diagnostics.ts';

test('a state that the engine prints as a last resort is kept, and not logged', () => {
  const filter = new DiagnosticsFilter();
  const state = JSON.stringify({ version: 4, outputs: { a: { value: 'secret' } } }, null, 2);
  expect(
    ['Error: Failed to create local state file', ...state.split('\n'), 'after'].flatMap(
      (line) => filter.pass(line) ?? [],
    ),
  ).toEqual(['Error: Failed to create local state file', 'after']);
  expect(filter.dumpedState).toBe(state);
});
