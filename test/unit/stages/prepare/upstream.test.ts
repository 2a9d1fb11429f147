import { expect, test } from '@jest/globals';
import { readRootModule } from '../../../../src/config/root-module.ts';
import { readVariables } from '../../../../src/inputs/variables.ts';
import { winners } from '../../../../src/model/variables.ts';
import { resolvePut } from '../../../../src/options/put.ts';
import { settleVariables } from '../../../../src/stages/prepare/upstream.ts';
import { freshDir, writeFiles } from '../../../support/machine.ts';

const get = (input, version, outputs) => ({
  [`${input}/version.json`]: JSON.stringify({ env_name: 'net', ...version }),
  [`${input}/metadata`]: JSON.stringify(outputs),
});
const STATE = { serial: '3', lineage: 'l' };
const dir = writeFiles(freshDir(), {
  'main.tf': 'variable "name" {}\nvariable "vpc" {}\nvariable "env_name" {}',
  'later.yml': 'name: later',
  ...get('network', STATE, { name: 'net', vpc_id: 'vpc-1', port: 5 }),
  ...get('named', STATE, { env_name: 'net' }),
  ...get('silent', STATE, {}),
  ...get('gone', { destroyed: 'true' }, {}),
  ...get('planned', { plan_id: 'p' }, {}),
});

async function settle(params, source = {}) {
  const put = resolvePut(dir, { backend_type: 's3', ...source }, params);
  const given = await readVariables(dir, put.variables, 'prod');
  const { variables } = settleVariables(given, readRootModule(dir, 'terraform'), put);
  return ['name', 'vpc'].map((name) => winners(variables).get(name)?.text);
}
const metadata = { var_files: ['network/metadata'] };

test.each([
  [{ ...metadata, vars: { name: 'shop' } }, {}, '"name" another value than vars does'],
  [metadata, { vars: { name: 'shop' } }, '"name" another value than vars does'],
  [{ ...metadata, vars_from: { name: 'network/vpc_id' } }, {}, 'another value than vars_from does'],
  [{ var_files: ['./named/metadata'] }, {}, "another value than the environment's name does"],
  [{ var_files: ['gone/metadata'] }, {}, 'which was destroyed'],
  [{ var_files: ['planned/metadata'] }, {}, 'destroyed, or never applied'],
  [{ vars_from: { vpc: 'gone/vpc_id' } }, {}, 'which was destroyed'],
  [{ vars_from: { vpc: 'network/vpc' } }, {}, 'no output "vpc". Its outputs are: name, vpc_id, port.'],
  [{ vars_from: { vpc: 'network/outputs/vpc_id' } }, {}, 'the input "network/outputs" does not exist'],
  [{ vars_from: { vpc: './vpc_id' } }, {}, 'is not the directory of a get'],
  [{ vars_from: { vpc: 'vpc_id' } }, {}, 'must name a get and one of its outputs'],
  [{}, { vars_from: { vpc: 'absent/vpc_id' } }, 'the input "absent" does not exist'],
])('%j with the source %j is refused', async (params, source, message) => {
  await expect(settle(params, source)).rejects.toThrow(message);
});

test.each([
  [{ ...metadata, vars: { name: 'net', port: 6 } }, {}, ['"net"', undefined]],
  [{ var_files: ['network/metadata', 'later.yml'], vars: { name: 'shop' } }, {}, ['"later"', undefined]],
  [{ var_files: ['silent/metadata'] }, {}, [undefined, undefined]],
  [{ vars: { vpc: 'a' }, vars_from: { vpc: 'network/port' } }, { vars_from: { vpc: 'absent/x' } }, [undefined, '5']],
  [{ ...metadata, vars: { name: 'shop' }, action: 'destroy' }, {}, [undefined, undefined]],
])('%j with the source %j gives %j', async (params, source, expected) => {
  expect(await settle(params, source)).toEqual(expected);
});
