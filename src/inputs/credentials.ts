import { readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { MIB } from '../runtime/limits.ts';
import type { Entry } from './files.ts';

/** The extensions of plain data. A script or an archive that is named after a secret is no secret itself. */
const DATA = String.raw`(\.(txt|json|ya?ml|env|conf(ig)?|cfg|ini|properties|toml|b64))?$`;
const NAMES = [
  /\.(key|p12|pfx|jks|keystore|ppk|keytab|kubeconfig|env)$/,
  /^(id_(rsa|dsa|ecdsa|ed25519)|\.?netrc|\.?pgpass|\.(npm|pypi|terraform)rc|\.env\.\w+|credentials\.tfrc\.json)$/,
  new RegExp(`(^|[-_.])(cred(ential)?s?|secrets?|passw(or)?d|token|key|service[-_]?account)${DATA}`),
  new RegExp(`^[\\w-]*kubeconfig[\\w-]*${DATA}`),
];
/** All plain data in a directory of this name counts. */
const DIRECTORY = /^(\.(ssh|aws|kube|docker|gnupg|azure)|cred(ential)?s|secrets)$/;
const PRIVATE_KEY =
  /-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(\s|\\[nr])+[\w+/]|PuTTY-User-Key-File-\d:|client-key-data"?:|AGE-SECRET-KEY-1/;

/** Goes by the file's name, and by whether it holds a private key. */
export function looksLikeCredential(dir: string, { path, directory, link, size }: Entry): boolean {
  if (directory || link !== undefined) return false;
  const name = basename(path).toLowerCase();
  if (NAMES.some((pattern) => pattern.test(name))) return true;
  if (DIRECTORY.test(basename(dirname(path)).toLowerCase()) && new RegExp(`^[^.]+${DATA}`).test(name)) return true;
  return size <= MIB && PRIVATE_KEY.test(readFileSync(join(dir, path), 'latin1'));
}
