import { existsSync, mkdirSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { freshDir, project } from './machine.ts';

/** The last commit that wrote each stored format. */
const RELEASES = { 1: 'db9ffdc' };

/** Builds an earlier release from git's history, once, and gives the directory of its executables. */
export async function released(format) {
  const built = join(process.env.TEST_ROOT, `release-${format}`);
  if (existsSync(built)) return built;
  const cwd = join(freshDir(), 'release');
  mkdirSync(cwd);
  await execa('git', ['archive', RELEASES[format]]).pipe('tar', ['-x', '-C', cwd]);
  symlinkSync(join(project, 'node_modules'), join(cwd, 'node_modules'));
  await execa(process.execPath, ['scripts/build.js'], { cwd });
  if (!existsSync(built)) renameSync(join(cwd, 'dist'), built);
  return built;
}
