import { expect, test } from '@jest/globals';
import { parseState } from '../../../src/model/state.ts';

test.each(['null', '[]', '{"resources": 5}', '{"outputs": {"a": null}}', '{"resources": [{"instances": [null]}]}'])(
  '%s is not a state',
  (text) => {
    expect(() => parseState(text, 'prod')).toThrow('The state of "prod" is JSON, but not a state');
  },
);

test('an output that is nested too deeply is refused with the limit', () => {
  const text = `{"outputs": {"a": {"value": ${'['.repeat(9000)}${']'.repeat(9000)}}}}`;
  expect(() => parseState(text, 'prod')).toThrow('limit of 1500 levels');
});
