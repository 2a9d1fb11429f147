// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Terraform's templates
// Whatever path the engine works out, the search has found its file. The search itself evaluates nothing.
import { join, relative, resolve } from 'node:path';
import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import fc from 'fast-check';
import { namedPaths } from '../../src/config/paths/search.ts';
import { listFiles } from '../../src/inputs/files.ts';
import { namedFiles } from '../../src/stages/plan/named-files.ts';
import { cleanEnv, freshDir, tool, writeFiles } from '../support/machine.ts';

const VARIABLES = { team: 'Blue', size: 7, names: ['first', 'second one'], folders: { a: 'data', b: 'deep/er' } };
const SETTINGS = 'file: from-yaml.txt\ndir: ../other/from yaml\n';
const DECLARED = `${Object.entries(VARIABLES)
  .map(([name, value]) => `variable "${name}" { default = ${JSON.stringify(value)} }`)
  .join('\n')}
locals {
  up       = "\${path.module}/.."
  common   = "\${local.up}/common"
  settings = yamldecode(file("settings.yml"))
}\n`;

/** In the root module's input beside the module, and in another input. */
const directory = fc.constantFrom(
  '"../common"',
  '"${path.module}/../common/${var.folders.b}"',
  '"${path.root}/../../other"',
  '"${path.cwd}/../../other/${lower(var.team)}"',
  'local.common',
  '"${local.up}/../other/${var.folders["a"]}"',
  '"../${local.settings.dir}"',
  'abspath("../../other/abs")',
  'dirname("../../other/cut/here")',
  'join("/", ["..", "..", "other", var.team])',
  'format("../%s", "common")',
  '(var.size > 3 ? "../common/big" : "../common/small")',
  'lookup({ x = "../../other/looked" }, "x", "")',
  'trimprefix("file:../common/trimmed", "file:")',
  'replace("../common/a_b", "_", "-")',
  '"../../other/${md5(var.team)}"',
);
const name = fc.constantFrom(
  '"plain.txt"',
  'var.names[1]',
  '"${var.team}.json"',
  'format("node-%02d.txt", var.size)',
  'format("%[2]s-%[1]s", "a", "b")',
  '"${var.size * 3 + 1}.txt"',
  'upper(var.names[0])',
  'substr(sha1(var.team), 0, 6)',
  'local.settings.file',
  'element(split(",", "x.txt,y.txt"), 1)',
  '[for n in var.names : "${n}.cfg"][0]',
  '"%{ if var.size > 1 }many%{ else }one%{ endif }.txt"',
  'base64decode("aGlkZGVu")',
  'regex("[a-z]+", "12abc34")',
  'try(var.folders.none, "fallback")',
  'basename("/some/where/else.txt")',
);
const path = fc
  .tuple(directory, name, fc.nat(4))
  .map(
    ([dir, file, how]) =>
      [
        `"\${${dir}}/\${${file}}"`,
        `format("%s/%s", ${dir}, ${file})`,
        `join("/", [${dir}, ${file}])`,
        `"\${${dir}}/sub/x-\${${file}}"`,
        `one([for d in [${dir}] : "\${d}/\${${file}}"])`,
      ][how],
  );

test.each([
  ['a function', (expression) => `input = file(${expression})`],
  ['a command', (expression) => `provisioner "local-exec" {\ncommand = "cat '\${${expression}}'"\n}`],
  ['an upload', (expression) => `provisioner "file" {\nsource = ${expression}\n}`],
])('what is stored covers every path that %s reads', async (_, reading) => {
  const expressions = fc.sample(path, { seed: 24, numRuns: 250 });
  const base = { 'repo/app/declared.tf': DECLARED, 'repo/app/settings.yml': SETTINGS };
  const cwd = join(writeFiles(freshDir(), base), 'repo/app');
  const input = `jsonencode([${expressions.join(', ')}])`;
  const { stdout } = await execa(tool('terraform'), ['console'], { cwd, input, env: cleanEnv(), extendEnv: false });
  const wanted = JSON.parse(JSON.parse(stdout)).map((value) => relative(join(cwd, '../..'), resolve(cwd, value)));
  expect(new Set(wanted).size).toBeGreaterThan(150);

  const missed = expressions.filter((expression, index) => {
    const main = `resource "terraform_data" "it" {\n${reading(expression)}\n}\n`;
    const files = { ...base, 'repo/app/main.tf': main, 'repo/unrelated/x': '', 'third/x': '', [wanted[index]]: '' };
    const dir = writeFiles(freshDir(), files);
    const selection = { roots: ['repo'], modules: ['repo/app'], extras: [], excluded: [], ignores: {} };
    const planned = { root: join(dir, 'repo/app'), engine: 'terraform', workspace: 'prod', variables: VARIABLES };
    const { stored } = namedFiles(namedPaths(dir, planned, []), {
      ...{ dir, root: 'repo/app', selection, entries: listFiles(dir, selection) },
      ...{ room: 1e6, isNeverStored: () => false },
    });
    const paths = stored.map((entry) => entry.path);
    expect(paths).not.toContain('third/x');
    return !paths.includes(wanted[index]);
  });
  expect(missed).toEqual([]);
});
