import { expect, test } from '@jest/globals';
import { readVariableFlags } from '../../../src/cli/variables.ts';
import { freshDir, writeFiles } from '../../support/machine.ts';

test("a variable that a later file leaves empty does not keep an earlier file's value", async () => {
  const dir = writeFiles(freshDir(), { 'all.yml': 'env: prod', 'own.yml': 'env:' });
  const fill = await readVariableFlags({ loadVarsFrom: [`${dir}/all.yml`, `${dir}/own.yml`] });
  expect(() => fill({ env_name: '((env))' })).toThrow('These variables have no value: env.');
});

test('variables cannot make a request larger than its limit', async () => {
  const fill = await readVariableFlags({ var: [`a=${'x'.repeat(100_000)}`] });
  expect(() => fill('((a))'.repeat(6000))).toThrow('limit of 16 MiB');
});
