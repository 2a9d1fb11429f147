import { join } from 'node:path';
import { execa } from 'execa';
import { freshDir, read, tool } from './machine.ts';

/** A self-signed certificate for loopback and these names. */
export async function certificate(...names) {
  const dir = freshDir();
  const alternatives = `subjectAltName=${['IP:127.0.0.1', ...names.map((name) => `DNS:${name}`)]}`;
  const options = ['-nodes', '-subj', '/CN=test', '-addext', alternatives, '-keyout', 'key', '-out', 'cert'];
  await execa(tool('openssl'), ['req', '-x509', '-newkey', 'rsa:2048', ...options], { cwd: dir });
  return { key: read(dir, 'key'), cert: read(dir, 'cert'), file: join(dir, 'cert'), dir };
}

/** A certificate for loopback from an issuing CA. `file` holds that CA alone, without the root that signed it. */
export async function issuedCertificate() {
  const dir = freshDir();
  const make = (name, issuer, ...more) => {
    const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', `${name}.key`];
    const signer = issuer ? ['-CA', issuer, '-CAkey', `${issuer}.key`] : [];
    const args = ['req', '-x509', ...key, ...signer, '-subj', `/CN=${name}`, '-out', name, ...more];
    return execa(tool('openssl'), args, { cwd: dir });
  };
  await make('root');
  await make('issuer', 'root');
  await make('server', 'issuer', '-addext', 'subjectAltName=IP:127.0.0.1', '-addext', 'basicConstraints=CA:FALSE');
  return { key: read(dir, 'server.key'), cert: read(dir, 'server'), file: join(dir, 'issuer') };
}
