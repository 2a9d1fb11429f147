// Builds the package when npm packs it, or installs it from a git URL.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';

const { env } = process;

// In a global install from git, npm means to install the temporary clone's dependencies, but does that globally too.
// So the clone gets none, and the package's new directory becomes a link to the clone, which is about to be deleted.
if (env.npm_config_global === 'true' && env._PACOTE_NO_PREPARE_) {
  const installed = join(env.npm_config_global_prefix, 'lib/node_modules', env.npm_package_name);
  if (existsSync(installed) && realpathSync(installed) === process.cwd()) {
    unlinkSync(installed);
    mkdirSync(installed);
  }
}
if (!existsSync('node_modules/esbuild')) {
  execFileSync('npm', ['ci', '--global=false', '--prefix=.', '--include=dev', '--ignore-scripts'], {
    stdio: 'inherit',
  });
}
await import('./build.js');
