// Chooses an engine by its version: one at hand if that fits, or else the newest release that does.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { log, orWarn } from '../../concourse/log.ts';
import { exactVersion, newestFitting } from '../../model/constraint.ts';
import { ENGINE_NAMES, type EngineKind, type EngineMirror, type Env } from '../../model/engine.ts';
import { Failure } from '../../runtime/failure.ts';
import { scratchDirectory } from '../../runtime/scratch.ts';
import { engineEnv, engineVersion } from '../cli.ts';
import { assertSupportedVersion, type Engine, enginesOnPath, isSupported } from '../find.ts';
import { releasePath, releasesIn } from '../tools/directory.ts';
import { type Release, releaseName, signedChecksum, trustedKeys, unpackRelease } from './release.ts';
import { readKeys } from './signature.ts';
import { ReleaseSite } from './site.ts';
import type { Wanted } from './wanted.ts';

/** Beside a release: the key that it was checked with when it was fetched. */
const KEY_FILE = 'key.asc';

export interface ChooserSettings {
  readonly kind: EngineKind;
  readonly mirror: EngineMirror | undefined;
  readonly tools: string | undefined;
  readonly env: Env;
}

export interface Choice {
  readonly engine: Engine;
  readonly version: string;
  readonly from: 'PATH' | 'tools' | 'download';
  /** The directory of a downloaded release's files. */
  readonly downloaded?: string;
}

export class EngineChooser {
  /** The releases that this step has unpacked, by version. */
  private readonly unpacked = new Map<string, Choice>();

  constructor(private readonly settings: ChooserSettings) {}

  /** `dir` is where the engine will work. A version manager on PATH answers by the files there. */
  async choose(wanted: Wanted, dir: string): Promise<Choice> {
    const choice = (await this.atHand(wanted, dir)) ?? (await this.download(wanted));
    if (choice.from !== 'PATH') this.unpacked.set(choice.version, choice);
    const from = { PATH: `at ${choice.engine.path}`, tools: 'from tools', download: 'downloaded' }[choice.from];
    log.line(`${ENGINE_NAMES[this.settings.kind]} ${choice.version}, ${from}, fits ${wanted.text}.`);
    return choice;
  }

  private async atHand({ constraint }: Wanted, dir: string): Promise<Choice | undefined> {
    const { kind, env, tools } = this.settings;
    const onPath = await Promise.all(
      enginesOnPath(kind, env.PATH).map(async (engine): Promise<Choice> => {
        return { engine, version: await engineVersion(engine, env, dir).catch(() => ''), from: 'PATH' };
      }),
    );
    const ready = [...onPath, ...this.unpacked.values()];
    let versions = [...ready.map(({ version }) => version), ...(tools ? releasesIn(tools, kind) : [])];
    for (;;) {
      const version = newestFitting(versions.filter(isSupported), constraint);
      if (!version) return undefined;
      const found =
        ready.find((choice) => choice.version === version) ??
        (await orWarn('An engine in tools is passed over', () => this.fromTools({ kind, version })));
      if (found) return found;
      versions = versions.filter((other) => other !== version);
    }
  }

  /** It is checked as a download is. Only where no mirror is set does the key that filled the directory count too. */
  private async fromTools(release: Release): Promise<Choice> {
    const { kind, mirror, tools = '' } = this.settings;
    const dir = releasePath(tools, kind, release.version);
    const keyFile = join(dir, KEY_FILE);
    const trusted = await trustedKeys(kind, mirror);
    const beside = !mirror && existsSync(keyFile) ? await readKeys(readFileSync(keyFile), keyFile) : [];
    const { checksum, key } = await signedChecksum(release, dir, [...trusted, ...beside]);
    if (!trusted.includes(key)) {
      log.warn(
        `${releaseName(release)} in tools is signed by ${key.getFingerprint().toUpperCase()}, which is not the ` +
          "publisher's key. To accept no other key than yours, set engine_mirror.public_key.",
      );
    }
    return { engine: await unpackRelease(release, dir, checksum), version: release.version, from: 'tools' };
  }

  private async download({ constraint, text }: Wanted): Promise<Choice> {
    const { kind, mirror, env } = this.settings;
    const keys = await trustedKeys(kind, mirror);
    const site = new ReleaseSite(kind, mirror?.url, engineEnv(env));
    const version = exactVersion(constraint) ?? newestFitting(await site.versions(), constraint);
    if (!version) throw new Failure(`No stable release of ${ENGINE_NAMES[kind]} at ${site.host} fits ${text}.`);
    assertSupportedVersion(kind, version);

    const [release, dir] = [{ kind, version }, scratchDirectory('release')];
    log.line(`Downloading ${releaseName(release)} from ${site.host}...`);
    await site.fetchChecksums(version, dir);
    const { checksum, key } = await signedChecksum(release, dir, keys);
    await site.fetchArchive(version, dir);
    writeFileSync(join(dir, KEY_FILE), key.toPublic().armor());
    return { engine: await unpackRelease(release, dir, checksum), version, from: 'download', downloaded: dir };
  }
}
