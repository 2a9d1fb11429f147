import { expect, test } from '@jest/globals';
import { lockedProviders } from '../../../src/config/lock-file.ts';
import { freshDir, writeFiles } from '../../support/machine.ts';

test('a hash in a comment does not count', () => {
  const lock = `\uFEFFprovider "a.test/b/c" {\r\n  version = "1.0.0"\r\n  hashes = [\r
    # "h1:one",\r\n    "h1:a//b=", // "h1:two"\r\n    /* "h1:three", */ "zh:00",\r\n  ]\r\n}\r\n`;
  expect(lockedProviders(writeFiles(freshDir(), { '.terraform.lock.hcl': lock }))).toEqual([
    { address: 'a.test/b/c', version: '1.0.0', hashes: ['h1:a//b=', 'zh:00'] },
  ]);
});
