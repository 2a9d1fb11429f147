import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { rootCertificates, type SecureContextOptions } from 'node:tls';
import { namesIn } from '../files.ts';

// Where Go, and so the engine, looks on Linux. Of the files it takes the first that exists.
const FILES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/pki/tls/cacert.pem',
  '/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem',
  '/etc/ssl/cert.pem',
];
const DIRECTORIES = ['/etc/ssl/certs', '/etc/pki/tls/certs'];

/** The certificates that the engine trusts under this environment, and those that Node.js does. */
export function trustedCertificates(env: NodeJS.ProcessEnv): string[] {
  const bundle = (env.SSL_CERT_FILE ? [env.SSL_CERT_FILE] : FILES).reduce((found, path) => found || textOf(path), '');
  const loose = (env.SSL_CERT_DIR?.split(':') ?? DIRECTORIES).flatMap((dir) =>
    namesIn(dir).map((name) => textOf(join(dir, name))),
  );
  const texts = [bundle, ...loose, ...rootCertificates, textOf(env.NODE_EXTRA_CA_CERTS ?? '')];
  // Most are there several times, and parsing one is what takes time.
  const blocks = texts.flatMap(
    (text) => text.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [],
  );
  return [...new Map(blocks.map((block) => [block.replace(/\s/g, ''), block])).values()];
}

/** Go trusts every certificate that it is given, also that of an issuing CA without its root. */
export function trusting(ca: SecureContextOptions['ca']): SecureContextOptions {
  return { ca, allowPartialTrustChain: true };
}

/** Like Go, this passes over whatever cannot be read. */
function textOf(path: string): string {
  try {
    return readFileSync(path, 'latin1');
  } catch {
    return '';
  }
}
