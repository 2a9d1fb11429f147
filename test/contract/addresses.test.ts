// How the engines spell the keys in an address.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { execaSync } from 'execa';
import { hclString } from '../../src/config/write.ts';
import { addressesOf, formatKey, normalAddress, parsePattern } from '../../src/model/address.ts';
import { parseState } from '../../src/model/state.ts';
import { effectsOf } from '../../src/model/summary.ts';
import { QUOTED_KEY } from '../../src/provision/provisioners/waits.ts';
import { cleanEnv, freshDir, tool, writeFiles } from '../support/machine.ts';

const KEYS = [
  ...['a b', 'a\u3000b', 'a\u00a0b', 'e\u0301', 'a\tb\r\n', '\u0001\b\f\u007f', '\u200b\u2028\u00ad', '\u{1f600}'],
  ...['\u{e0001}', '\ue000', '<&>', 'a"].b\\', '\\u3000', '${x}', '$${x}', '%{x}', '$$'],
];
/** Newer than the Unicode tables of some engines, which then escape them. */
const NEW_KEYS = ['\u2ffc', '\u{1fae9}'];

test.each(['terraform', 'tofu'])('%s: a key has one address in a pattern, the plan, the state and a wait', (engine) => {
  const keys = [...KEYS, ...NEW_KEYS];
  const cwd = writeFiles(freshDir(), {
    'main.tf': `resource "terraform_data" "x" {
      for_each = toset([${keys.map(hclString)}])
      input = "terraform_data.x[\${${QUOTED_KEY}}]"
    }`,
  });
  const run = (...args) => execaSync(tool(engine), args, { cwd, env: cleanEnv() }).stdout;
  run('plan', '-out=plan');
  const plan = JSON.parse(run('show', '-json', 'plan'));
  run('apply', 'plan');
  const state = parseState(readFileSync(join(cwd, 'terraform.tfstate'), 'utf8'), 'prod');

  const written = keys.map((key) => `terraform_data.x[${hclString(key)}]`);
  const normal = written.map(normalAddress).sort();
  expect(addressesOf(effectsOf(plan).changes).sort()).toEqual(normal);
  expect(addressesOf(state.instances).sort()).toEqual(normal);
  expect(addressesOf(plan.resource_changes)).toEqual(
    expect.arrayContaining(KEYS.map((key) => `terraform_data.x${formatKey(key.normalize())}`)),
  );
  const matching = (expression, textOf) =>
    plan.resource_changes.filter((change) => expression.test(textOf(change))).map(({ index }) => index);
  for (const [index, text] of written.entries()) {
    const { instances } = parsePattern(text);
    expect(matching(instances, ({ address }) => address)).toEqual([keys[index].normalize()]);
    expect(matching(instances, ({ change }) => change.after.input)).toEqual([keys[index].normalize()]);
  }
  // The engine runs a wait's expression itself.
  const all = hclString(written.map((text) => parsePattern(text).instances.source).join('|'));
  writeFiles(cwd, {
    'check.tf': `output "all" { value = alltrue([for x in terraform_data.x : can(regex(${all}, x.input))]) }`,
  });
  const replaced = run('plan', '-no-color', ...normal.map((address) => `-replace=${address}`));
  expect(replaced).toContain('all = true');
  expect(replaced).toContain(`${keys.length} to destroy`);
});
