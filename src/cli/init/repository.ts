import { realpathSync } from 'node:fs';
import { execa } from 'execa';
import { normalised, requirePath } from '../../inputs/paths.ts';

export interface Repository {
  /** Its top, to which all paths in the pipeline are relative. */
  readonly dir: string;
  /** The directory in it that was asked for. */
  readonly start: string;
  /** What git ignores, and so is in no checkout on a worker. */
  readonly ignored: ReadonlySet<string>;
  readonly origin: string | undefined;
}

/** A directory that is no part of a git checkout counts as the top of one. */
export async function openRepository(given: string): Promise<Repository> {
  const dir = realpathSync(requirePath(process.cwd(), given, 'The repository', 'directory'));
  const git = async (...args: string[]): Promise<string | undefined> => {
    const result = await execa('git', ['-c', 'core.fsmonitor=', ...args], { cwd: dir, stdin: 'ignore', reject: false });
    return result.failed ? undefined : result.stdout;
  };
  const [top, isIgnored, ignored = '', origin] = await Promise.all([
    git('rev-parse', '--show-toplevel'),
    git('check-ignore', dir),
    git('ls-files', '-z', '--full-name', '--others', '--ignored', '--exclude-standard', '--directory'),
    git('config', '--get', 'remote.origin.url'),
  ]);
  if (!top || (isIgnored && top !== dir)) return { dir, start: '.', ignored: new Set(), origin: undefined };
  const paths = ignored.split('\0').map((path) => path.replace(/\/$/, ''));
  return { dir: top, start: normalised(top, dir), ignored: new Set(paths), origin };
}
