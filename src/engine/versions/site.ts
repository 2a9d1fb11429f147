import { join } from 'node:path';
import { COMMANDS, ENGINE_NAMES, type EngineKind, type Env } from '../../model/engine.ts';
import { Failure } from '../../runtime/failure.ts';
import { readTextFile } from '../../runtime/files.ts';
import { dig, isMap, jsonIn } from '../../runtime/json.ts';
import { LIMITS } from '../../runtime/limits.ts';
import { isRefusal } from '../../runtime/network/failures.ts';
import { Rest } from '../../runtime/network/rest.ts';
import { scratchPath } from '../../runtime/scratch.ts';
import { download } from '../download.ts';
import { PLATFORM } from '../tools/directory.ts';
import { releaseFiles, releaseName } from './release.ts';

/** A bucket that may not be listed answers 403 for a missing file. */
const ABSENT = [403, 404];

/** The site answered, and has no such release. */
export class NoRelease extends Failure {}

/** Where an engine's releases are published: a mirror, or else the publisher's own site. */
export class ReleaseSite {
  private readonly rest: Rest;
  private readonly index: string;
  /** A release's files are in this, followed by its version. */
  private readonly releases: string;

  constructor(
    private readonly kind: EngineKind,
    mirror: string | undefined,
    env: Env,
  ) {
    this.rest = new Rest(env);
    const base = `${(mirror ?? 'https://releases.hashicorp.com').replace(/\/+$/, '')}/${COMMANDS[kind]}/`;
    const isOpenTofusOwn = mirror === undefined && kind === 'opentofu';
    this.index = isOpenTofusOwn ? 'https://get.opentofu.org/tofu/api.json' : `${base}index.json`;
    this.releases = isOpenTofusOwn ? 'https://github.com/opentofu/opentofu/releases/download/v' : base;
  }

  /** For messages. It leaves out a password. */
  get host(): string {
    return new URL(this.releases).host;
  }

  /** The versions that are released for this platform. */
  async versions(): Promise<string[]> {
    const file = scratchPath('index.json');
    const doing = `list the releases of ${ENGINE_NAMES[this.kind]}`;
    const hints = { 404: `A mirror lists them in ${COMMANDS[this.kind]}/index.json. An exact version needs no list.` };
    await download(this.rest, { doing, url: this.index, hints }, file);
    const versions = dig(jsonIn(readTextFile(file)), ['versions']);
    // OpenTofu's own site has a list, and Terraform's a map.
    if (Array.isArray(versions)) return versions.map((each) => String(dig(each, ['id'])));
    if (!isMap(versions)) throw new Failure(`Could not ${doing}: the answer of ${this.host} holds no "versions".`);
    const isOurs = (build: unknown): boolean => `${dig(build, ['os'])}_${dig(build, ['arch'])}` === PLATFORM;
    return Object.keys(versions).filter((version) => {
      const builds = dig(versions, [version, 'builds']);
      return !Array.isArray(builds) || builds.length === 0 || builds.some(isOurs);
    });
  }

  /** Saves the checksums in `dir`, and their signature if there is one. */
  async fetchChecksums(version: string, dir: string): Promise<void> {
    const release = { kind: this.kind, version };
    const { checksums, signature } = releaseFiles(release);
    await this.fetch(version, checksums, join(dir, checksums)).catch((error) => {
      if (!isRefusal(error, 404)) throw error;
      throw new NoRelease(`${this.host} has no ${releaseName(release)}: ${checksums} is not there. Check the version.`);
    });
    // Among OpenTofu's own files, `.sig` is another kind of signature.
    for (const name of this.kind === 'opentofu' ? [`${checksums}.gpgsig`, signature] : [signature]) {
      try {
        return await this.fetch(version, name, join(dir, signature));
      } catch (error) {
        if (!isRefusal(error, ...ABSENT)) throw error;
      }
    }
  }

  fetchArchive(version: string, dir: string): Promise<void> {
    const { archive } = releaseFiles({ kind: this.kind, version });
    return this.fetch(version, archive, join(dir, archive), LIMITS.archiveBytes);
  }

  private async fetch(version: string, name: string, file: string, limit?: number): Promise<void> {
    await download(this.rest, { doing: `download ${name}`, url: `${this.releases}${version}/${name}` }, file, limit);
  }
}
