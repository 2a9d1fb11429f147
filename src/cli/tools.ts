import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { log } from '../concourse/log.ts';
import { LOCK_FILE, lockedProviders } from '../config/lock-file.ts';
import { configurationFiles } from '../config/modules.ts';
import { engineEnv } from '../engine/spawn.ts';
import { addProvider } from '../engine/tools/add.ts';
import { releasePath } from '../engine/tools/directory.ts';
import { createTools, place } from '../engine/tools/fill.ts';
import { EngineChooser } from '../engine/versions/choose.ts';
import { readKeys } from '../engine/versions/signature.ts';
import { type Wanted, wantedBy, wantedByModule } from '../engine/versions/wanted.ts';
import { pathAndParents, requirePath } from '../inputs/paths.ts';
import type { EngineKind, EngineMirror } from '../model/engine.ts';
import { isMirrorUrl } from '../options/source.ts';
import { Failure } from '../runtime/failure.ts';
import { isDirectory, readLimited } from '../runtime/files.ts';
import { secrets } from '../secrets/step.ts';

interface Flags {
  readonly engine: EngineKind;
  readonly engineVersion: string;
  readonly mirror?: string;
  readonly publicKey?: string;
}

/** Fills `dir` with the engines and the locked providers that these root modules need. */
export async function tools(dir: string, roots: readonly string[], flags: Flags): Promise<string> {
  const kind = flags.engine;
  const env = engineEnv({});
  const mirror = await mirrorOf(flags);
  const modules = roots.map((name) => {
    const root = requirePath(process.cwd(), name, 'The root module', 'directory');
    if (configurationFiles(root, kind).length === 0) throw new Failure(`"${name}" holds no configuration files.`);
    return { name, root, wanted: wantedFor(root, flags), providers: lockedProviders(root) };
  });
  const filled = createTools(dir);
  const chooser = new EngineChooser({ kind, mirror, env, tools: filled });

  for (const [index, { name, root, wanted, providers }] of modules.entries()) {
    log.heading(`${name} (${index + 1} of ${modules.length})`);
    const { engine, version, downloaded } = await chooser.choose(wanted, root);
    if (downloaded) place(downloaded, releasePath(filled, kind, version));
    if (!existsSync(join(root, LOCK_FILE))) {
      log.warn(
        `"${name}" has no ${LOCK_FILE}, so no providers are added. If it needs any, run "init" and commit that file.`,
      );
    }
    for (const provider of providers) await addProvider(filled, provider, { engine, env, root });
  }
  const key = flags.publicKey ? ' To use its engines, a put needs the same key as engine_mirror.public_key.' : '';
  return `\n${dir} is filled.${key}`;
}

async function mirrorOf({ mirror: url, publicKey: file }: Flags): Promise<EngineMirror | undefined> {
  if (url === undefined && file === undefined) return undefined;
  secrets.fromOptions({ engine_mirror: { url } });
  if (url !== undefined && !isMirrorUrl(url)) throw new Failure('--mirror must be an http or https URL.');
  const publicKey =
    file === undefined ? undefined : readLimited(requirePath(process.cwd(), file, '--public-key', 'file'), file);
  if (publicKey) await readKeys(publicKey, `--public-key: "${file}"`);
  return { url, publicKey };
}

function wantedFor(root: string, { engine, engineVersion }: Flags): Wanted {
  if (engineVersion !== 'auto') return wantedBy(engineVersion, '--engine-version');
  // A put looks for a version file no higher than its input, which is most often a repository.
  const top = pathAndParents(root).find((path) => isDirectory(join(path, '.git'))) ?? '/';
  return wantedByModule(root, top, engine);
}
