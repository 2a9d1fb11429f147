// The policy gate against the real Conftest, with no engine.
import { dirname } from 'node:path';
import { beforeAll, expect, test } from '@jest/globals';
import { policy } from '../../src/gates/policy.ts';
import { readPolicy } from '../../src/gates/policy-files.ts';
import { freshDir, tool, writeFiles } from '../support/machine.ts';

beforeAll(() => {
  process.env.PATH = `${dirname(tool('conftest'))}:${process.env.PATH}`;
});

const main = (...lines) => `package main\n${lines.join('\n')}\n`;
const SOUND = { v1: main('deny contains "no" if false'), v0: main('deny[msg] { false; msg := "no" }') };
const DENY = main('deny contains "refused" if true');

async function findings(files, entries = ['rules']) {
  const sources = readPolicy(writeFiles(freshDir(), files), entries);
  const found = await policy({ intent: 'apply' }, { guard: { policy: entries }, policy: sources, envName: 'prod' });
  return found.map(({ severity, message }) => `${severity} ${message}`).join('\n');
}
const beside = (syntax, rule) => findings({ 'rules/a.rego': SOUND[syntax], 'rules/b.rego': main(rule) });

test.each([
  ['v1', 'deny_everything if true', 'deny_everything of package main is true.'],
  ['v0', 'deny_everything { true }', 'deny_everything of package main is true.'],
  ['v1', 'violation := "text"', 'is true: text'],
  ['v0', 'deny_n = 3', 'is true: 3'],
  ['v1', 'deny_m := {"msg": "text"}', 'text'],
  ['v0', 'deny_o[k] = v { k := "a"; v := "text" }', 'text'],
  ['v1', 'deny_l contains ["text"] if true', 'text'],
  ['v1', 'deny_g.disks contains "text" if true', 'text'],
  ['v1', 'denyAll contains "text" if true', 'text'],
  ['v0', 'violations[msg] { msg := "text" }', 'text'],
])('%s: %s refuses, once', async (syntax, rule, text) => {
  const found = await beside(syntax, rule);
  expect(found).toMatch(/^refuse [^\n]*$/);
  expect(found).toContain(text);
});

test.each([
  ['v1', 'default deny_all := false\ndeny_all if input.nothing'],
  ['v0', 'deny_all { input.nothing }'],
  ['v1', 'deny_g.disks contains "text" if false'],
  ['v1', '# deny if true\nnote := `\ndeny if true`'],
  ['v1', 'unused := to_number("x")\ndenyable(x) := x'],
  ['v1', 'deny_a if true\ndeny_b contains "b" if true\nexception contains ["a", "b"] if true'],
])('%s: %j passes', async (syntax, rule) => {
  expect(await beside(syntax, rule)).toBe('');
});

test('a warning with no message is shown', async () => {
  expect(await beside('v1', 'warn_big if true')).toBe('warn policy: the rule warn_big of package main is true.');
});

const BANNED = main('deny contains type if some type in data.banned');
test.each([
  ['beside the rules', { 'rules/a.rego': BANNED, 'rules/data.yaml': 'banned: [x]' }],
  ['with a BOM, in capitals', { 'rules/a.rego': BANNED, 'rules/DATA.JSON': '\ufeff{"banned": ["x"]}' }],
  ['in a directory', { 'rules/a.rego': BANNED.replace('data.', 'data.aws.'), 'rules/aws/d.yml': 'banned: [x]' }],
  ['as an entry', { 'rules/a.rego': BANNED, 'other/deep/d.yml': 'banned: [x]' }, ['rules', 'other/deep/d.yml']],
  ['listed twice', { 'rules/a.rego': BANNED, 'rules/d.yml': 'banned: [x]' }, ['rules', 'rules/d.yml']],
  ['for the older syntax', { 'rules/a.rego': main('deny[t] { t := data.banned[_] }'), 'rules/d.yml': 'banned: [x]' }],
])('data is read %s', async (_, files, entries = ['rules']) => {
  expect(await findings(files, entries)).toBe('refuse policy: x');
});

test('a mounted volume, with a loop of links, is read once', async () => {
  const volume = {
    'rules/..2026/a.rego': `${BANNED}default allowed := false\n`,
    'rules/..2026/d.yml': 'banned: [x]',
    'rules/..data': { link: '..2026' },
    'rules/a.rego': { link: '..data/a.rego' },
    'rules/d.yml': { link: '..data/d.yml' },
    'rules/again': { link: '.' },
  };
  expect(await findings(volume, ['rules', './rules/a.rego'])).toBe('refuse policy: x');
});

test.each([
  ['a name in capitals', { 'rules/B.REGO': DENY }, 'policy: refused'],
  ['a name that Notepad gave', { 'rules/b.rego.txt': DENY }, 'rules/b.rego.txt'],
  ['a linked directory', { 'common/b.rego': DENY, 'rules/more': { link: '../common' } }, 'policy: refused'],
  ['a link to nothing', { 'rules/more': { link: '../common' } }, 'rules/more'],
  ['a package with a quoted name', { 'rules/b.rego': DENY.replace('main', 'a["b-c"]') }, 'refused'],
  ['data that is a list', { 'rules/d.json': '[]' }, 'rules/d.json'],
  ['data in two documents', { 'rules/d.yml': 'a: 1\n---\nb: 2' }, 'more than one document'],
  ['data files that disagree', { 'rules/d.yml': 'a: 1', 'rules/e.yml': 'a: 2' }, 'rules/e.yml'],
  ['data named concourse', { 'rules/d.yml': 'concourse: {env_name: dev}' }, 'data.concourse'],
  ['a directory named concourse', { 'rules/concourse/d.yml': 'env_name: dev' }, 'could not judge'],
])('beside a sound rule, %s refuses', async (_, files, text) => {
  const found = await findings({ 'rules/a.rego': SOUND.v1, ...files });
  expect(found).toMatch(/^refuse /);
  expect(found).toContain(text);
});

test('a package cannot replace data.concourse', async () => {
  const rule = main('deny contains "prod" if data.concourse.env_name == "prod"');
  const files = { 'rules/a.rego': rule, 'rules/b.rego': 'package concourse\nenv_name := "dev"' };
  expect(await findings(files)).toMatch(/^refuse /);
});

test.each([
  ['a misspelt rule', SOUND.v1, main('denny contains "a" if true'), true],
  ['a package that nothing uses', SOUND.v0, 'package other\nblock[m] { m := "a" }', true],
  ['a function', main('deny contains "a" if big(1)'), main('limit := 2\nbig(x) if x > limit'), false],
  ['another package', main('deny contains "a" if data.lib.is_big'), 'package lib\nn := 1\nis_big if input.x', false],
  ['exceptions', DENY, main('exception contains [""] if true'), false],
])('a second entry with %s is refused only if it has no part in the verdict', async (_, first, second, idle) => {
  const found = await findings({ 'a.rego': first, 'b.rego': second }, ['a.rego', 'b.rego']);
  expect(found).toEqual(idle ? expect.stringContaining('"b.rego" has no rule that could fire') : '');
});
