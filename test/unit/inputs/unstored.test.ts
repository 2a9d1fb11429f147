import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { looksLikeCredential } from '../../../src/inputs/credentials.ts';
import { differences, digestsOf, listInputs } from '../../../src/inputs/unstored.ts';
import { freshDir, writeFiles } from '../../support/machine.ts';

test('a large directory gets one digest, and changes as a whole', async () => {
  const many = Object.fromEntries(Array.from({ length: 2100 }, (_, n) => [`big/${n}`, '']));
  const dir = writeFiles(freshDir(), { ...many, 'big/named': '', 'small/a': '', 'small/b': '', 'small/c': '' });
  const list = () => listInputs(dir, ['big', 'small']);
  const digests = await digestsOf(dir, list(), new Set(['big/named']));
  expect(Object.keys(digests.entries).sort()).toEqual(['big/named', 'small', 'small/a', 'small/b', 'small/c']);
  expect(await differences(dir, list(), digests)).toEqual([]);

  writeFiles(dir, { 'big/7': 'other', 'small/a': 'other', 'small/d': '' });
  rmSync(join(dir, 'small/c'));
  const found = await differences(dir, list(), digests);
  expect(new Set(found.map(({ kind, place }) => `${kind} ${place}`))).toEqual(
    new Set(['changed big', 'changed small/a', 'new small/d']),
  );
  expect(found.map(({ entry }) => entry.path)).not.toContain('big/named');
});

test.each([
  ['in/kubeconfig', '', true],
  ['in/prod-kubeconfig.yaml', '', true],
  ['in/id_ed25519', '', true],
  ['in/tls.key', '', true],
  ['in/.env', '', true],
  ['in/db-password.txt', '', true],
  ['in/gcp-key.json', '', true],
  ['creds/config', '', true],
  ['in/server.pem', '-----BEGIN RSA PRIVATE KEY-----\nMIIE', true],
  ['in/deployer.json', '{"private_key": "-----BEGIN PRIVATE KEY-----\\nMIIE"}', true],
  ['in/ca.pem', '-----BEGIN CERTIFICATE-----\nMIIE', false],
  ['in/id_ed25519.pub', '', false],
  ['in/rotate-password.sh', 'grep -- "-----BEGIN PRIVATE KEY-----" x', false],
  ['secrets/rotate.sh', '', false],
  ['in/secrets-read.json', '', false],
  ['in/token-service.zip', '', false],
  ['in/monkey.json', '', false],
])('%s with %j looks like a credential: %s', (path, content, expected) => {
  const dir = writeFiles(freshDir(), { [path]: content });
  expect(looksLikeCredential(dir, { path, size: content.length, directory: false })).toBe(expected);
});
