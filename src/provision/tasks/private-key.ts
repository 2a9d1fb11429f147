import { createPrivateKey } from 'node:crypto';
import ssh2 from 'ssh2';
import sshpk from 'sshpk';
import { Failure, messageOf } from '../../runtime/failure.ts';
import { withUnixLines } from '../../runtime/text.ts';

/** Decrypts a private key in OpenSSH, PEM or PKCS#8 form, and converts it for ssh2. */
export function readPrivateKey(given: string, passphrase: string | undefined, option: string): ssh2.ParsedKey {
  const text = withUnixLines(given);
  try {
    const parsed = /BEGIN (ENCRYPTED )?PRIVATE KEY/.test(text)
      ? ssh2.utils.parseKey(fromPkcs8(text, passphrase))
      : ssh2.utils.parseKey(text, passphrase);
    if (parsed instanceof Error) throw parsed;
    if (!parsed.isPrivateKey()) throw new Error('it is a public key');
    return parsed;
  } catch (error) {
    throw new Failure(
      `${option} cannot be read as an OpenSSH, PEM or PKCS#8 key. Is its passphrase right? (${messageOf(error)})`,
    );
  }
}

function fromPkcs8(text: string, passphrase = ''): string {
  const key = createPrivateKey({ key: text, passphrase });
  const type = ({ rsa: 'pkcs1', ec: 'sec1' } as const)[key.asymmetricKeyType as 'rsa' | 'ec'];
  const pem = key.export({ format: 'pem', type: type ?? 'pkcs8' }).toString();
  // Ed25519 has no older PEM form.
  return type ? pem : sshpk.parsePrivateKey(pem, 'pkcs8').toString('openssh');
}
