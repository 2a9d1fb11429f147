import { expect, test } from '@jest/globals';
import { trustedKeys } from '../../../../src/engine/versions/release.ts';
import { readKeys, signerOf } from '../../../../src/engine/versions/signature.ts';
import { throwawayKey } from '../../../support/releases.ts';

const SUMS = Buffer.from('checksums\n');
const [key, other] = await Promise.all([throwawayKey(), throwawayKey()]);

test.each([
  ['terraform', 'C874011F0AB405110D02105534365D9472D7468F'],
  ['opentofu', 'E3E6E43D84CB852EADB0051D0C0AF313E5FD9F80'],
])("the key for %s has its publisher's fingerprint, and can sign", async (kind, fingerprint) => {
  const keys = await trustedKeys(kind, undefined);
  expect(new Set(keys.map((each) => each.getFingerprint().toUpperCase()))).toEqual(new Set([fingerprint]));
  await expect(keys.at(-1).getSigningKey(undefined, new Date('2026-12-01'))).resolves.toBeDefined();
});

test.each([
  ['with CRLF and a BOM', `\uFEFF${key.armoured.replaceAll('\n', '\r\n')}`],
  ['indented', key.armoured.replace(/^/gm, '    ')],
  ['after another key', other.armoured + key.armoured],
])('a key counts %s', async (_, text) => {
  const signer = await signerOf(SUMS, await key.sign(SUMS), await readKeys(text, 'key'));
  expect(signer.getKeyID().toHex().toUpperCase()).toBe(key.id);
});

test('a signature may be armoured', async () => {
  const keys = await readKeys(key.armoured, 'key');
  expect(await signerOf(SUMS, await key.sign(SUMS, 'armored'), keys)).toBe(keys[0]);
});

test.each(['', '<html>Not found</html>'])('a file that holds "%s" is no signature', async (text) => {
  await expect(signerOf(SUMS, Buffer.from(text), await readKeys(key.armoured, 'key'))).rejects.toThrow('is missing');
});
