import { log, orWarn } from '../../concourse/log.ts';
import { exactVersion } from '../../model/constraint.ts';
import { ENGINE_NAMES, type EngineKind, type EngineMirror, type Env } from '../../model/engine.ts';
import { scratchDirectory } from '../../runtime/scratch.ts';
import { assertSupportedVersion, type Engine, enginesOnPath, isSupported } from '../find.ts';
import { engineEnv } from '../spawn.ts';
import { releasePath, releasesIn } from '../tools/directory.ts';
import { engineVersion } from '../version.ts';
import { type Release, releaseName, signedChecksum, trustedKeys, unpackRelease } from './release.ts';
import { NoRelease, ReleaseSite } from './site.ts';
import { newestWanted, type Wanted } from './wanted.ts';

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
    const { choice, fits } = await this.find(wanted, dir);
    if (choice.from !== 'PATH') this.unpacked.set(choice.version, choice);
    const from = { PATH: `at ${choice.engine.path}`, tools: 'from tools', download: 'downloaded' }[choice.from];
    log.line(`${ENGINE_NAMES[this.settings.kind]} ${choice.version}, ${from}, fits ${fits.text}.`);
    return choice;
  }

  /** Any engine at hand that the configuration accepts goes before a download. */
  private async find(wanted: Wanted, dir: string): Promise<{ choice: Choice; fits: Wanted }> {
    const { otherwise } = wanted;
    for (const fits of otherwise ? [wanted, otherwise] : [wanted]) {
      const choice = await this.atHand(fits, dir);
      if (choice) return { choice, fits };
    }
    try {
      return { choice: await this.download(wanted), fits: wanted };
    } catch (error) {
      if (!otherwise || !(error instanceof NoRelease)) throw error;
      log.line(error.message);
      return { choice: await this.download(otherwise), fits: otherwise };
    }
  }

  private async atHand(wanted: Wanted, dir: string): Promise<Choice | undefined> {
    const { kind, env, tools } = this.settings;
    const onPath = await Promise.all(
      enginesOnPath(kind, env.PATH).map(async (engine): Promise<Choice> => {
        return { engine, version: await engineVersion(engine, env, dir).catch(() => ''), from: 'PATH' };
      }),
    );
    const ready = [...onPath, ...this.unpacked.values()];
    let versions = [...ready.map(({ version }) => version), ...(tools ? releasesIn(tools, kind) : [])];
    for (;;) {
      const version = newestWanted(versions.filter(isSupported), wanted);
      if (!version) return undefined;
      const found =
        ready.find((choice) => choice.version === version) ??
        (await orWarn('An engine in tools is passed over', () => this.fromTools({ kind, version })));
      if (found) return found;
      versions = versions.filter((other) => other !== version);
    }
  }

  /** It is checked as a download is. The key never comes from the directory, where whoever changed the engine could put one. */
  private async fromTools(release: Release): Promise<Choice> {
    const { kind, mirror, tools = '' } = this.settings;
    const dir = releasePath(tools, kind, release.version);
    const checksum = await signedChecksum(release, dir, await trustedKeys(kind, mirror));
    return { engine: await unpackRelease(release, dir, checksum), version: release.version, from: 'tools' };
  }

  private async download(wanted: Wanted): Promise<Choice> {
    const { kind, mirror, env } = this.settings;
    const keys = await trustedKeys(kind, mirror);
    const site = new ReleaseSite(kind, mirror?.url, engineEnv(env));
    const version = exactVersion(wanted.constraint) ?? newestWanted(await site.versions(), wanted);
    if (!version)
      throw new NoRelease(`No stable release of ${ENGINE_NAMES[kind]} at ${site.host} fits ${wanted.text}.`);
    if (wanted.otherwise && !isSupported(version))
      throw new NoRelease(`${wanted.text} asks for a version that is too old.`);
    assertSupportedVersion(kind, version);

    const release = { kind, version };
    const dir = scratchDirectory('release');
    log.line(`Downloading ${releaseName(release)} from ${site.host}...`);
    await site.fetchChecksums(version, dir);
    const checksum = await signedChecksum(release, dir, keys);
    await site.fetchArchive(version, dir);
    return { engine: await unpackRelease(release, dir, checksum), version, from: 'download', downloaded: dir };
  }
}
