import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { create } from 'tar';
import { unpackBundle } from '../../../src/history/bundle.ts';
import { freshDir, writeFiles } from '../../support/machine.ts';

describe('unpacking a bundle never writes outside its directory', () => {
  async function unpack({ manifest = {}, files = {}, rename = {} }) {
    const content = JSON.stringify({
      format: 1,
      selection: { roots: [], extras: [] },
      links: {},
      unstored: { env: [] },
      ...manifest,
    });
    const cwd = writeFiles(freshDir(), { '.concourse-terraform/manifest.json': content, ...files });
    const file = join(freshDir(), 'bundle');
    const onWriteEntry = (entry) => Object.assign(entry, { path: rename[entry.path] ?? entry.path });
    await create({ file, cwd, gzip: true, preservePaths: true, onWriteEntry }, [
      '.concourse-terraform',
      ...Object.keys(files),
    ]);
    return unpackBundle(file, { id: 'id' });
  }

  test.each([
    ['a path that climbs', (outside) => ({ files: { a: 'x' }, rename: { a: `../../../../..${outside}/written` } })],
    ['an absolute path', (outside) => ({ files: { a: 'x' }, rename: { a: `${outside}/written` } })],
    ['a link that climbs', (outside) => ({ manifest: { links: { [`${outside}/written`]: '/' } } })],
    ['a link through a link', (outside) => ({ manifest: { links: { out: outside, 'out/written': '/' } } })],
    ['a root that climbs', () => ({ manifest: { root: '../..' } })],
  ])('with %s', async (_, content) => {
    const outside = freshDir();
    await expect(unpack(content(outside))).rejects.toThrow('The bundle of id is refused');
    expect(existsSync(join(outside, 'written'))).toBe(false);
  });

  test('with a file behind a link in the archive', async () => {
    const outside = freshDir();
    const { dir } = await unpack({ files: { out: { link: outside }, a: 'x' }, rename: { a: 'out/written' } });
    expect(existsSync(join(outside, 'written'))).toBe(false);
    expect(readFileSync(join(dir, 'out/written'), 'utf8')).toBe('x');
  });
});
