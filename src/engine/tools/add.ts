// Adds a locked provider to `tools`. The engine installs it, and so checks it as it does any download.

import { existsSync, readdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { log, orWarn } from '../../concourse/log.ts';
import { LOCK_FILE, type LockedProvider } from '../../config/lock-file.ts';
import { hclString } from '../../config/write.ts';
import type { Env } from '../../model/engine.ts';
import { digest, digestFile } from '../../runtime/digest.ts';
import { Failure } from '../../runtime/failure.ts';
import { isFile, makeLink, textIfAny } from '../../runtime/files.ts';
import { filterMap, toJson } from '../../runtime/json.ts';
import { scratchDirectory, scratchFile } from '../../runtime/scratch.ts';
import { installArgs, mirrorArgs } from '../args.ts';
import type { Engine } from '../find.ts';
import { spawnEngine } from '../spawn.ts';
import { fetchArchive } from './archive.ts';
import { type CliConfig, envWith, readCliConfig, withMirror, withRoot } from './cli-config.ts';
import { isWellFormed, PLATFORM, packedName, providerPaths, unpackedName } from './directory.ts';
import { place } from './fill.ts';
import { checkableForm } from './offer.ts';

export async function addProvider(
  tools: string,
  provider: LockedProvider,
  { engine, env, root }: { engine: Engine; env: Env; root: string },
): Promise<void> {
  const name = `${provider.address} ${provider.version}`;
  if (!isWellFormed(provider)) throw new Failure(`${join(root, LOCK_FILE)}: "${name}" is no provider and version.`);
  if (await isSound(tools, provider)) return log.line(`Provider ${name} is there already.`);
  log.line(`Fetching provider ${name}...`);

  const dir = moduleThatNeeds(provider);
  const config = withRoot(readCliConfig(engine.kind, env, root), root);
  // These commands need no backend, and get none of the user's flags.
  const plain = filterMap(env, (variable) => !/^TF_(CLI_ARGS|DATA_DIR|WORKSPACE)/.test(variable));
  const run = (args: string[], from: CliConfig): Promise<void> =>
    spawnEngine(engine, { args, cwd: dir, env: { ...plain, ...envWith(from) } });
  const fromRegistry = (mirror: string): Promise<void> => run(mirrorArgs(mirror, PLATFORM), config);
  const archive = await orWarn('Its archive could not be fetched, so the engine is asked to install it', () =>
    fetchArchive(provider, { kind: engine.kind, config, env }, fromRegistry),
  );
  await run(installArgs(), archive ? offering(archive, provider, config) : config);

  const installed = join(dir, '.terraform/providers', unpackedName(provider));
  if (!existsSync(installed)) throw new Failure(`The engine did not install ${name}. Is it in dev_overrides?`);
  const hash = await hashOfPackage(installed);
  if (!archive && !provider.hashes.includes(hash)) {
    log.warn(
      `Puts will still download ${name}, as they cannot check this copy. Its source gives no archive, and ` +
        `${join(root, LOCK_FILE)} has no "h1:" hash for ${PLATFORM}. Run "init" on this platform, and commit that file.`,
    );
  }
  const paths = providerPaths(tools, provider);
  rmSync(paths.hash, { force: true });
  place(realpathSync(installed), paths.unpacked);
  if (archive) place(archive, paths.archive);
  else rmSync(paths.archive, { force: true });
  place(scratchFile('h1', `${hash}\n`), paths.hash);
  rmSync(dir, { recursive: true });
}

/** Whether a put could use what is there, and it has not changed since it was added. */
async function isSound(tools: string, provider: LockedProvider): Promise<boolean> {
  const { unpacked, hash } = providerPaths(tools, provider);
  if (!existsSync(unpacked) || !(await checkableForm(tools, provider))) return false;
  return textIfAny(hash).trim() === (await hashOfPackage(unpacked));
}

/** The engine's `h1:` hash, which is Go's hash of a directory. */
async function hashOfPackage(dir: string): Promise<string> {
  const names = readdirSync(dir, { recursive: true, encoding: 'utf8' });
  let list = '';
  for (const name of names.filter((each) => isFile(join(dir, each))).sort()) {
    list += `${await digestFile(join(dir, name))}  ${name}\n`;
  }
  return `h1:${digest(list, 'base64')}`;
}

/** The real root module would need its modules, its variables and its backend. */
function moduleThatNeeds({ address, version, hashes }: LockedProvider): string {
  const dir = scratchDirectory('module');
  const needs = { terraform: { required_providers: { it: { source: address, version } } } };
  writeFileSync(join(dir, 'main.tf.json'), toJson(needs));
  const entry = `version = ${hclString(version)}\nconstraints = ${hclString(version)}\nhashes = [${hashes.map(hclString)}]`;
  writeFileSync(join(dir, LOCK_FILE), `provider ${hclString(address)} {\n${entry}\n}\n`);
  return dir;
}

function offering(archive: string, provider: LockedProvider, config: CliConfig): CliConfig {
  const mirror = scratchDirectory('mirror');
  makeLink(archive, join(mirror, packedName(provider)));
  return withMirror(config, mirror, [provider.address]);
}
