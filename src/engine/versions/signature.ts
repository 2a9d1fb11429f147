import type { Key } from 'openpgp';
import { Failure, messageOf } from '../../runtime/failure.ts';

type Bytes = string | Uint8Array;

/** Reads armoured or binary OpenPGP keys. `origin` names them in an error. */
export async function readKeys(given: Bytes, origin: string): Promise<Key[]> {
  const openpgp = await import('openpgp');
  const blocks = armouredBlocks(given);
  try {
    if (blocks.length === 0) return await openpgp.readKeys({ binaryKeys: Buffer.from(given) });
    return (await Promise.all(blocks.map((armoredKeys) => openpgp.readKeys({ armoredKeys })))).flat();
  } catch {
    throw new Failure(`${origin} holds no OpenPGP public key. Give the text that "gpg --armor --export" prints.`);
  }
}

/** Resolves to the key that signed `checksums`, or fails and says what is wrong with the signature. */
export async function signerOf(checksums: Uint8Array, detached: Uint8Array, keys: readonly Key[]): Promise<Key> {
  const openpgp = await import('openpgp');
  const [armoredSignature] = armouredBlocks(detached);
  const reading = armoredSignature
    ? openpgp.readSignature({ armoredSignature })
    : openpgp.readSignature({ binarySignature: detached });
  const signature = await reading.catch(() => undefined);
  const ids = signature?.getSigningKeyIDs() ?? [];
  if (!signature || ids.length === 0)
    throw new Failure('its signature is missing: the file holds no OpenPGP signature');

  const candidates = keys.filter((key) => ids.some((id) => key.getKeys(id).length > 0));
  let fault: unknown;
  for (const key of candidates) {
    try {
      await openpgp.verify({
        message: await openpgp.createMessage({ binary: checksums }),
        signature,
        verificationKeys: key,
        // Without this, a bad signature is no error.
        expectSigned: true,
        // A key whose life was extended looks younger than what it has signed. It must then be valid today.
        config: { allowInsecureVerificationWithReformattedKeys: true },
      });
      return key;
    } catch (error) {
      if (/digest did not match|verification failed/i.test(messageOf(error))) {
        throw new Failure('its signature is of other checksums than those that came with it');
      }
      fault = error;
    }
  }
  if (fault === undefined) {
    const signers = ids.map((id) => id.toHex());
    const trusted = [...new Set(keys.map((key) => key.getFingerprint()))];
    throw new Failure(
      `its signature is by another key, ${signers.join(', ').toUpperCase()}, and not by ${trusted.join(' or ').toUpperCase()}. ` +
        'If that key is your own, give it as engine_mirror.public_key',
    );
  }

  throw new Failure(`its signature is not valid (${messageOf(fault)})`);
}

/** Without the indentation that YAML or a credential manager may have added. */
function armouredBlocks(given: Bytes): string[] {
  const text = Buffer.from(given).toString('latin1');
  const blocks = text.match(/-----BEGIN PGP [\s\S]*?-----END PGP [A-Z ]+-----/g) ?? [];
  return blocks.map((block) => block.replace(/^[ \t]+/gm, ''));
}
