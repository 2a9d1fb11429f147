import { expect, test } from '@jest/globals';
import { asDeclaredIn, readVariables } from '../../../src/inputs/variables.ts';
import { freshDir, writeFiles } from '../../support/machine.ts';

async function read(type, ...texts) {
  const files = Object.fromEntries(texts.map((text, index) => [`${index}.yml`, `it: ${text}`]));
  const layer = { level: 'params', env: {}, vars: {}, files: Object.keys(files) };
  const given = await readVariables(writeFiles(freshDir(), files), [layer], 'prod');
  return asDeclaredIn(given, { variables: new Map([['it', type]]) }).at(-1).text;
}

test.each([
  ['string', 'yes', '"yes", or as in YAML 1.1 "true"'],
  ['list(string)', '[se, NO]', '"NO", or as in YAML 1.1 "false"'],
  ['map(object({ a = string }))', '{k: {a: off}}', '"off", or as in YAML 1.1 "false"'],
  ['string', 'y', '"y", or as in YAML 1.1 "true"'],
])('a %s is refused the bare word in %s', async (type, text, both) => {
  await expect(read(type, text)).rejects.toThrow(new RegExp(`"0.yml" gives the variable "it" .*${both}`));
});

test.each([
  ['string', ['"yes"'], '"yes"'],
  ['string', ['true'], 'true'],
  ['bool', ['on'], 'true'],
  [undefined, ['no'], 'false'],
  ['string', ['yes', 'later'], '"later"'],
])('a %s takes %j as %s', async (type, texts, expected) => {
  expect(await read(type, ...texts)).toBe(expected);
});
