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
