// One release of an engine in a directory: its archive, the checksums, and their signature.
import { createWriteStream, existsSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { Key } from 'openpgp';
import { COMMANDS, ENGINE_NAMES, type EngineKind, type EngineMirror } from '../../model/engine.ts';
import { digestFile } from '../../runtime/digest.ts';
import { Failure, messageOf } from '../../runtime/failure.ts';
import { readLimited } from '../../runtime/files.ts';
import { scratchDirectory } from '../../runtime/scratch.ts';
import type { Engine } from '../find.ts';
import { PLATFORM } from '../tools/directory.ts';
import hashicorpKey from './keys/hashicorp.asc';
import openTofuKey from './keys/opentofu.asc';
import { readKeys, signerOf } from './signature.ts';

/** The keys that sign the publishers' releases. A test holds them to their fingerprints. */
const PUBLISHER_KEYS: Record<EngineKind, string> = {
  // C874 011F 0AB4 0511 0D02 1055 3436 5D94 72D7 468F, twice, as Terraform 1.15.5 carries it: as it was made in 2021, and
  // as it was extended to 1 March 2030. A signature is judged by the one that held when it was made.
  terraform: hashicorpKey,
  // E3E6 E43D 84CB 852E ADB0 051D 0C0A F313 E5FD 9F80. It does not expire.
  opentofu: openTofuKey,
};

export interface Release {
  readonly kind: EngineKind;
  readonly version: string;
}

export function releaseName({ kind, version }: Release): string {
  return `${ENGINE_NAMES[kind]} ${version}`;
}

export function releaseFiles({ kind, version }: Release): { archive: string; checksums: string; signature: string } {
  const start = `${COMMANDS[kind]}_${version}`;
  return {
    archive: `${start}_${PLATFORM}.zip`,
    checksums: `${start}_SHA256SUMS`,
    signature: `${start}_SHA256SUMS.sig`,
  };
}

export function trustedKeys(kind: EngineKind, mirror: EngineMirror | undefined): Promise<Key[]> {
  return readKeys(mirror?.publicKey ?? PUBLISHER_KEYS[kind], "The engine mirror's public_key");
}

/** Resolves to the archive's checksum, if one of the keys has signed it. */
export async function signedChecksum(release: Release, dir: string, keys: readonly Key[]): Promise<string> {
  const files = releaseFiles(release);
  if (!existsSync(join(dir, files.signature))) throw refusal(release, `its signature, ${files.signature}, is missing`);
  const checksums = readLimited(join(dir, files.checksums), files.checksums);
  const signature = readLimited(join(dir, files.signature), files.signature);
  await signerOf(checksums, signature, keys).catch((error) => {
    throw refusal(release, messageOf(error));
  });
  const lines = String(checksums).matchAll(/^([0-9a-f]{64}) [ *]?(?:\.\/)?(\S+)\r?$/gim);
  const checksum = [...lines].find(([, , name]) => name === files.archive)?.[1];
  if (checksum) return checksum.toLowerCase();
  throw refusal(release, `its signature is of other checksums, which do not list ${files.archive}`);
}

/** Checks the archive, and only then unpacks its executable. */
export async function unpackRelease(release: Release, dir: string, checksum: string): Promise<Engine> {
  const { archive } = releaseFiles(release);
  const actual = await digestFile(join(dir, archive));
  if (actual !== checksum) {
    throw refusal(release, `${archive} has the wrong checksum, ${actual}, and the signed one is ${checksum}`);
  }
  const command = COMMANDS[release.kind];
  const path = join(scratchDirectory('engine'), command);
  try {
    const zip = await (await import('yauzl')).openPromise(join(dir, archive));
    for await (const entry of zip.eachEntry()) {
      if (entry.fileName !== command) continue;
      await pipeline(await zip.openReadStreamPromise(entry), createWriteStream(path, { mode: 0o755 }));
      return { kind: release.kind, path };
    }
  } catch (error) {
    throw new Failure(`Could not unpack ${archive}: ${messageOf(error)}`);
  }
  throw refusal(release, `${archive} holds no "${command}"`);
}

function refusal(release: Release, reason: string): Failure {
  return new Failure(`${releaseName(release)} is refused, and was not run: ${reason}.`);
}
