import { expect, test } from '@jest/globals';
import { listFiles } from '../../../src/inputs/files.ts';
import { ignoredAsInGit } from '../../../src/inputs/ignore-rules.ts';
import { freshDir, writeFiles } from '../../support/machine.ts';

const FILES = ['a.pem', 'assets/big.bin', 'assets/deep/c.pem', 'assets/needed.txt', 'main.tf', 'sub/assets/d (1).txt'];

function kept(rules) {
  const dir = writeFiles(freshDir(), Object.fromEntries(FILES.map((name) => [`repo/${name}`, ''])));
  const entries = listFiles(dir, { roots: ['repo'], extras: [], excluded: [], ignores: { repo: rules } });
  return entries.filter(({ directory }) => !directory).map(({ path }) => path.slice('repo/'.length));
}

test.each([
  ['assets/', ['a.pem', 'main.tf']],
  ['assets', ['a.pem', 'main.tf']],
  ['/assets/', ['a.pem', 'main.tf', 'sub/assets/d (1).txt']],
  ['# note\r\n\r\n  assets/  \r\n', ['a.pem', 'main.tf']],
  ['assets/\n!assets/needed.txt', ['a.pem', 'assets/needed.txt', 'main.tf']],
  ['assets\n!needed.txt', ['a.pem', 'assets/needed.txt', 'main.tf']],
  ['!assets/needed.txt\nassets/', ['a.pem', 'main.tf']],
  ['assets/\n!assets/deep/', ['a.pem', 'assets/deep/c.pem', 'main.tf']],
  ['assets/\n!assets/deep/\n*.pem', ['main.tf']],
  ['assets/\n!d (1).txt', ['a.pem', 'main.tf', 'sub/assets/d (1).txt']],
  ['*\n!*.pem', ['a.pem', 'assets/deep/c.pem']],
  ['*\n!*/\n!*.tf', ['main.tf']],
  ['*.pem\n/*\n!/assets', ['assets/big.bin', 'assets/needed.txt']],
])('.terraformignore %j keeps %j', (rules, files) => {
  expect(kept(rules)).toEqual(files);
});

test("by git's rules, nothing comes back from an ignored directory", () => {
  const isIgnored = ignoredAsInGit({ repo: 'assets/\n!assets/needed.txt' });
  expect(['repo/assets/needed.txt', 'repo/main.tf', 'other/assets/x'].map(isIgnored)).toEqual([true, false, false]);
});
