import { expect, test } from '@jest/globals';
import { assertEngineReads } from '../../../src/inputs/engine-files.ts';
import { readIgnores } from '../../../src/inputs/files.ts';
import { readVariables } from '../../../src/inputs/variables.ts';
import { readEngineFile } from '../../../src/runtime/files.ts';
import { freshDir, writeFiles } from '../../support/machine.ts';

async function variablesIn(name, content) {
  const dir = writeFiles(freshDir(), { [name]: content });
  const all = await readVariables(dir, [{ level: 'params', env: {}, vars: {}, files: [name] }], 'prod');
  return Object.fromEntries(all.filter(({ origin }) => origin === 'params').map(({ name, text }) => [name, text]));
}
const utf16 = (text) => Buffer.from(text, 'utf16le');

test.each([
  ['v.json', '\ufeff{\r\n\t"a": "x"\r\n}\r\n'],
  ['V.TFVARS.JSON', '{"a": "x"}'],
  ['metadata', '{"a": "x"}'],
  ['v.yml', '{"a": x} # flow style'],
  ['vars', '{a: x}'],
  ['V.TFVARS', '\ufeffa = "x"\r\n'],
])('%s with %j is read', async (name, content) => {
  expect(await variablesIn(name, content)).toEqual({ a: '"x"' });
});

test('an empty file gives nothing, and keys of different maps do not clash', async () => {
  expect(await variablesIn('v.json', '\r\n')).toEqual({});
  expect(await variablesIn('v.json', '{"a": [{"b": 1}, {"b": "\\":"}], "b": 2}')).toMatchObject({ b: '2' });
});

test.each([
  ['v.json', '{\n// note\n"a": "hunter2"\n}', 'line 2: it is not valid JSON'],
  ['metadata', '{\n// note\n"a": "hunter2"\n}', 'it is not valid JSON'],
  ['v.yml', '{\n// note\n"a": "hunter2"\n}', 'holds "'],
  ['v.json', '{"a": "hunter2",}', 'not valid JSON'],
  ['v.json', 'a: hunter2', 'end its name with .yml'],
  ['v.json', '{"n": 3,\n"\\u006e": "hunter2"}', 'line 2: a key is set twice'],
  ['v.json', '{"a": [{"n": 3, "n": 0}]}', 'a key is set twice'],
  ['prod.vars', 'a = "hunter2"\nb = 2\n', 'ends in .tfvars'],
  ['prod.vars', 'a = "hunter2: x"\n', 'ends in .tfvars'],
  ['prod.hcl', 'a = {\n  b: "hunter2"\n}\n', 'ends in .tfvars'],
  ['v.yml', 'a\u200b: hunter2\n', 'U+200B'],
  ['v.yml', utf16('\ufeffa: hunter2'), 'not UTF-8'],
  ['v.yml', utf16('a: hunter2'), 'not UTF-8'],
  ['v.tfvars', Buffer.from('a = "caf\u00e9"', 'latin1'), 'not UTF-8'],
])('%s is refused with the cause, and without its values: %#', async (name, content, cause) => {
  const { message } = await variablesIn(name, content).catch((error) => error);
  expect(message).toContain(name);
  expect(message).toContain(cause);
  expect(message).not.toContain('hunter2');
});

test.each([utf16('\ufeff*.pem\r\n'), utf16('*.pem'), Buffer.from('cl\u00e9.pem', 'latin1')])(
  'a .terraformignore that is not UTF-8 is refused: %#',
  (content) => {
    const dir = writeFiles(freshDir(), { 'repo/.terraformignore': content });
    expect(() => readIgnores(dir, ['repo'])).toThrow('repo/.terraformignore is not UTF-8');
  },
);

test("the engine's own files may hold any bytes in a comment, but are not UTF-16", () => {
  const dir = writeFiles(freshDir(), {
    'a.tf': Buffer.from('# \u00e9\nb', 'latin1'),
    'b.tf': utf16('\ufefflocals {}'),
  });
  expect(readEngineFile(`${dir}/a.tf`)).toMatch(/\nb$/);
  expect(() => readEngineFile(`${dir}/b.tf`)).toThrow('not UTF-8');
});

const override = (path) => () => assertEngineReads({ path, option: 'override_files' }, 'terraform');

test.each(['A_OVERRIDE.TF', 'a.tf.JSON', 'a.tf.txt', 'Terraform.tfvars', 'a.AUTO.tfvars', '.a.tf', 'a.tofu'])(
  'the override file %s, which the engine would pass over, is refused',
  (name) => expect(override(`repo/${name}`)).toThrow(`would not read "repo/${name}"`),
);

test.each(['A_override.tf', 'a.auto.tfvars', '.terraform.lock.hcl', 'Motd.TXT'])(
  'the override file %s is taken',
  (name) => expect(override(name)).not.toThrow(),
);
