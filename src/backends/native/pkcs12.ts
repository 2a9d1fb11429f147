// Loaded only to sign in with a certificate. The build makes it a file of its own.
import { createPrivateKey, X509Certificate } from 'node:crypto';
import forge from 'node-forge';

/** The private key in a PKCS#12 bundle, and its own certificate. Node.js can use such a bundle only for TLS. */
export function openBundle(bundle: Buffer, password: string): { privateKey: string; thumbprint: string; x5c: string } {
  const { asn1, pkcs12, pki } = forge;
  const opened = pkcs12.pkcs12FromAsn1(asn1.fromDer(bundle.toString('binary')), password);
  const bags = opened.safeContents.flatMap(({ safeBags }) => safeBags);
  const [key] = bags.flatMap((bag) => (bag.key ? createPrivateKey(pki.privateKeyToPem(bag.key)) : []));
  const certificates = bags.flatMap(({ cert }) => (cert ? new X509Certificate(pki.certificateToPem(cert)) : []));
  const own = key && certificates.find((certificate) => certificate.checkPrivateKey(key));
  if (!own) throw new Error('it holds no RSA key with its certificate');
  const privateKey = String(key.export({ type: 'pkcs8', format: 'pem' }));
  return { privateKey, thumbprint: own.fingerprint.replaceAll(':', ''), x5c: own.toString() };
}
