import { expect, test } from '@jest/globals';
import { execaSync } from 'execa';
import fc from 'fast-check';
import { scanHcl } from '../../src/config/scanner.ts';
import { hclString, writeBlock } from '../../src/config/write.ts';
import { awkward, body, found, print, seeded } from '../support/hcl.ts';
import { cleanEnv, freshDir, tool, writeFiles } from '../support/machine.ts';

test('what it scans is HCL to the engine too, and so is what is written back', () => {
  const originals = fc.sample(body, { ...seeded, numRuns: 60 }).map((model) => `block {\n${print(model)}}\n`);
  const copies = originals.map((text) => scanHcl(text, 'a.tf').blocks.map(writeBlock).join(''));
  expect(copies.map((text) => found(scanHcl(text, 'b.tf')))).toEqual(
    originals.map((text) => found(scanHcl(text, 'a.tf'))),
  );
  const { stderr } = execaSync(tool('terraform'), ['fmt', '-'], {
    input: [...originals, ...copies].join(''),
    env: cleanEnv(),
    reject: false,
  });
  expect(stderr).toBe('');
});

test('any text comes out of a string literal as it went in', () => {
  const texts = fc.sample(awkward, seeded);
  const cwd = writeFiles(freshDir(), { 'main.tf': `locals { all = [${texts.map(hclString).join(',\n')}] }` });
  const { stdout } = execaSync(tool('terraform'), ['console'], {
    cwd,
    input: 'base64encode(jsonencode(local.all))',
    env: cleanEnv(),
  });
  expect(JSON.parse(Buffer.from(stdout, 'base64').toString())).toEqual(texts);
});
