// Gets a provider's zip archive from where the engine would. `init` throws it away, and `providers mirror` asks the
// registry whatever mirrors are configured.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { LockedProvider } from '../../config/lock-file.ts';
import type { EngineKind, Env } from '../../model/engine.ts';
import { readTextFile } from '../../runtime/files.ts';
import { dig, jsonIn } from '../../runtime/json.ts';
import { LIMITS } from '../../runtime/limits.ts';
import { isRefusal } from '../../runtime/network/failures.ts';
import { type Call, Rest } from '../../runtime/network/rest.ts';
import { scratchDirectory, scratchPath } from '../../runtime/scratch.ts';
import { download } from '../download.ts';
import { type CliConfig, serves, settingOf, tokenFor } from './cli-config.ts';
import { PLATFORM, packedName, unpackedName } from './directory.ts';

export interface ProviderSources {
  readonly kind: EngineKind;
  readonly config: CliConfig;
  readonly env: Env;
}

/** Resolves to the archive's file, unless the provider's source has none. `fromRegistry` fills a packed mirror. */
export async function fetchArchive(
  provider: LockedProvider,
  sources: ProviderSources,
  fromRegistry: (mirror: string) => Promise<void>,
): Promise<string | undefined> {
  for (const method of sources.config.methods.filter((each) => serves(each, provider.address, sources.kind))) {
    if (method.type === 'filesystem_mirror') {
      const mirror = settingOf(method, 'path');
      if (existsSync(join(mirror, packedName(provider)))) return join(mirror, packedName(provider));
      if (existsSync(join(mirror, unpackedName(provider)))) return undefined;
    } else if (method.type === 'network_mirror') {
      const file = await fromNetworkMirror(provider, settingOf(method, 'url'), sources);
      if (file) return file;
    } else if (method.type === 'direct') {
      const mirror = scratchDirectory('mirror');
      await fromRegistry(mirror);
      return join(mirror, packedName(provider));
    } else if (method.type !== 'dev_overrides') return undefined;
  }
  return undefined;
}

async function fromNetworkMirror(
  { address, version }: LockedProvider,
  base: string,
  { config, env }: ProviderSources,
): Promise<string | undefined> {
  // The engine refuses any other, and will say so.
  if (!base.startsWith('https://') || !URL.canParse(base)) return undefined;
  const { host } = new URL(base);
  const rest = new Rest(env);
  const token = tokenFor(config, env, host);
  const call = (url: URL): Call => ({
    doing: `download ${address} ${version} from ${host}`,
    url,
    headers: token && url.host === host ? { authorization: `Bearer ${token}` } : undefined,
  });
  const list = scratchPath('archives.json');
  const archive = scratchPath('provider.zip');
  const listed = await download(rest, call(new URL(`./${address}/${version}.json`, base)), list).catch((error) => {
    if (!isRefusal(error, 404)) throw error;
  });
  const url = listed && dig(jsonIn(readTextFile(list)), ['archives', PLATFORM, 'url']);
  if (!listed || typeof url !== 'string') return undefined;
  await download(rest, call(new URL(url, listed)), archive, LIMITS.archiveBytes);
  return archive;
}
