import { createCipheriv, createDecipheriv, hkdfSync, randomBytes, scryptSync } from 'node:crypto';
import {
  appendFileSync,
  closeSync,
  createReadStream,
  createWriteStream,
  openSync,
  readFileSync,
  readSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { Failure } from '../runtime/failure.ts';
import { getOrAdd } from '../runtime/maps.ts';
import { scratchFile, scratchPath } from '../runtime/scratch.ts';

// An encrypted object is MAGIC, a salt, the AES-256-GCM ciphertext, and its tag.
const MAGIC = Buffer.from('CTFENC01');
const SALT_BYTES = 32;
const TAG_BYTES = 16;
const HEADER_BYTES = MAGIC.length + SALT_BYTES;

const stretched = new Map<string, Buffer>();

/** `name` is authenticated with the content, so that one object cannot be passed off as another. */
export async function encryptFile(file: string, name: string, key: string): Promise<string> {
  const salt = randomBytes(SALT_BYTES);
  const cipher = createCipheriv('aes-256-gcm', ...keyAndNonce(key, salt)).setAAD(Buffer.from(name));
  const sealed = scratchPath('sealed');
  writeFileSync(sealed, Buffer.concat([MAGIC, salt]), { mode: 0o600 });
  await pipeline(createReadStream(file), cipher, createWriteStream(sealed, { flags: 'a' }));
  appendFileSync(sealed, cipher.getAuthTag());
  return sealed;
}

/** Gives the plain file, and the key that opened it. An object from before any key was set is passed through. */
export async function decryptFile(
  file: string,
  name: string,
  keys: readonly string[],
): Promise<{ file: string; key?: string }> {
  const header = readBytes(file, 0, HEADER_BYTES);
  if (!header.subarray(0, MAGIC.length).equals(MAGIC)) return { file };
  if (keys.length === 0) throw new Failure(`${name} is encrypted. Set source.encryption_key to open it.`);

  const end = statSync(file).size - TAG_BYTES;
  const plain = scratchPath('opened');
  for (const key of end > HEADER_BYTES ? keys : []) {
    const decipher = createDecipheriv('aes-256-gcm', ...keyAndNonce(key, header.subarray(MAGIC.length)));
    decipher.setAAD(Buffer.from(name)).setAuthTag(readBytes(file, end, TAG_BYTES));
    try {
      const ciphertext = createReadStream(file, { start: HEADER_BYTES, end: end - 1 });
      await pipeline(ciphertext, decipher, createWriteStream(plain, { mode: 0o600 }));
      return { file: plain, key };
    } catch (error) {
      if (error instanceof Error && 'syscall' in error) throw error;
    }
  }
  throw new Failure(
    `No key in source.encryption_key opens ${name}: it was encrypted with another key, or it has been tampered with. ` +
      'To rotate keys, put the new one first, and keep the old ones in the list until the next apply.',
  );
}

/** Like `decryptFile`, for an object in memory. */
export async function decrypt(content: Buffer, name: string, keys: readonly string[]): Promise<Buffer> {
  if (!content.subarray(0, MAGIC.length).equals(MAGIC)) return content;
  return readFileSync((await decryptFile(scratchFile('download', content), name, keys)).file);
}

/** Tells one key from another. It is no more help in guessing the key than an encrypted object is. */
export function idOfKey(key: string): string {
  return keyAndNonce(key, MAGIC)[1].toString('hex');
}

/** Keys may be passphrases, so each is stretched, once. Every object then gets a key and nonce of its own. */
function keyAndNonce(key: string, salt: Buffer): [Buffer, Buffer] {
  const master = getOrAdd(stretched, key, () => scryptSync(key, MAGIC, 32));
  const bytes = Buffer.from(hkdfSync('sha256', master, salt, 'object', 44));
  return [bytes.subarray(0, 32), bytes.subarray(32)];
}

function readBytes(file: string, position: number, length: number): Buffer {
  const bytes = Buffer.alloc(length);
  const descriptor = openSync(file, 'r');
  readSync(descriptor, bytes, 0, length, position);
  closeSync(descriptor);
  return bytes;
}
