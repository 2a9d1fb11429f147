import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import { gitCryptFiles } from '../../src/inputs/git-crypt.ts';
import { cleanEnv, freshDir, writeFiles } from '../support/machine.ts';

test('the files of git-crypt are those that git gives its filter', async () => {
  const top = [
    '[attr]vault filter=git-crypt diff=git-crypt',
    '# *.tf filter=git-crypt',
    '*.key filter=git-crypt diff=git-crypt',
    '/top.yml\tfilter=git-crypt-prod',
    'secrets/** filter=git-crypt',
    'secrets/README.md !filter !diff',
    'flat/* vault',
    'dir/ filter=git-crypt',
    'bare filter=git-crypt',
    '"with space.txt" filter=git-crypt',
    'with[[:space:]]class filter=git-crypt',
    'n[!0-4].txt filter=git-crypt',
    'a+(b).txt filter=git-crypt',
    'big.key filter=lfs',
    '*.key text',
  ];
  const dir = writeFiles(freshDir(), {
    'repo/.gitattributes': top.join('\r\n'),
    'repo/sub/.gitattributes': '* filter=git-crypt\nopen.key -filter\n',
  });
  const paths = [
    ...[
      'main.tf',
      'a.key',
      'x/.b.key',
      'big.key',
      'top.yml',
      'x/top.yml',
      'secrets/a/b',
      'secrets/README.md',
      'flat/a',
    ],
    ...['flat/a/b', 'dir/a', 'bare/a', 'x/bare', 'with space.txt', 'with class', 'n1.txt', 'n7.txt', 'a+(b).txt'],
    ...['sub/a/b', 'sub/open.key', 'x/secrets/a'],
  ];
  const git = (...args) => execa('git', args, { cwd: `${dir}/repo`, env: cleanEnv(), extendEnv: false, lines: true });
  await git('init');
  const filters = (await git('check-attr', 'filter', '--', ...paths)).stdout;
  const isEncrypted = gitCryptFiles(dir);
  expect(paths.filter((path) => isEncrypted(`repo/${path}`))).toEqual(
    paths.filter((_, index) => filters[index].includes(': git-crypt')),
  );
  expect(isEncrypted('repo/a.key')).toBe(true);
});
