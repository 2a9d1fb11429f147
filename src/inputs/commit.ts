// Reads the commit of a git checkout, and runs nothing that the checkout configures.
import { cpSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { execa } from 'execa';
import { orWarn } from '../concourse/log.ts';
import type { Env } from '../model/engine.ts';
import type { Commit } from '../model/review.ts';
import { scratchDirectory } from '../runtime/scratch.ts';
import { oneLine } from '../runtime/text.ts';
import { pathAndParents } from './paths.ts';

/** The checkout was copied into this step, so only a file's size and time can tell git that it is unchanged. */
const CONFIG = '[core]\nrepositoryFormatVersion = 1\ncheckStat = minimal\ntrustCtime = false\n[extensions]\n';

/** The commit of the nearest checkout that holds `root`, among the inputs in `dir`. */
export async function readCommit(dir: string, root: string): Promise<Commit | undefined> {
  const checkout = pathAndParents(root).find((path) => existsSync(join(dir, path, '.git')));
  if (!checkout) return undefined;
  const tree = join(dir, checkout);
  const git = async (gitDir: string, args: readonly string[], env: Env = {}): Promise<string> => {
    const own = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1', GIT_DIR: gitDir, GIT_WORK_TREE: tree, ...env };
    return (await execa('git', args, { cwd: tree, env: own, extendEnv: false, stdin: 'ignore' })).stdout;
  };

  // Resources leave other files in a `.git` directory too, so one that is no repository is no error.
  const found = await git(join(tree, '.git'), [
    'rev-parse',
    '--git-dir',
    '--git-common-dir',
    '--show-object-format',
    'HEAD',
  ]).catch(() => undefined);
  if (!found) return undefined;
  const [own = '', common = '', format, commit = ''] = found.split('\n');
  return orWarn(`Could not read the commit of "${checkout}"`, async () => {
    // `git status` runs the repository's fsmonitor and filters. So give it a git directory with none of that configuration.
    const bare = scratchDirectory('git');
    for (const name of ['refs', 'info']) mkdirSync(join(bare, name));
    writeFileSync(join(bare, 'HEAD'), commit);
    writeFileSync(join(bare, 'config'), `${CONFIG}objectFormat = ${format}\n`);
    for (const [from, name] of [
      [own, 'index'],
      [common, 'info/exclude'],
      [common, 'shallow'],
    ] as const) {
      if (existsSync(resolve(tree, from, name)))
        cpSync(resolve(tree, from, name), join(bare, name), { preserveTimestamps: true });
    }
    const env = { GIT_OBJECT_DIRECTORY: resolve(tree, common, 'objects') };
    const [object, status] = await Promise.all([
      git(bare, ['cat-file', 'commit', commit], env),
      git(bare, ['--no-optional-locks', 'status', '--porcelain', '--no-renames', '--ignore-submodules=dirty'], env),
    ]);
    const [head = '', subject = ''] = object.split(/\n\n+/);
    const author = /^author (.*) </m.exec(head)?.[1] ?? '';
    return { commit, subject: oneLine(subject).trim(), author, dirty: status !== '' };
  });
}
