import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import { parse } from 'yaml';
import { cleanEnv, freshDir, read, writeFiles } from '../support/machine.ts';

test("ci/pipeline.yml labels a release with its tag's version and its commit", async () => {
  const cwd = writeFiles(freshDir(), { 'repo/file': '', 'release/.keep': '' });
  const run = execa({ cwd, env: cleanEnv(), extendEnv: false });
  const git = (...args) => run('git', ['-C', 'repo', '-c', 'user.name=a', '-c', 'user.email=a@example.com', ...args]);
  await git('init');
  await git('commit', '--allow-empty', '-m', 'first');
  await git('tag', '-a', 'v10.20.30', '-m', 'release');
  // The git resource leaves a tag like this.
  await git('checkout', 'v10.20.30');
  writeFiles(cwd, { 'repo/.git/ref': 'v10.20.30\n', 'repo/.git/short_ref': 'v10.20.' });

  const publish = parse(read('ci/pipeline.yml')).jobs.find(({ name }) => name === 'publish');
  const { path, args } = publish.plan.find(({ task }) => task === 'describe').config.run;
  await run(path, args);
  const { stdout: commit } = await git('rev-parse', 'HEAD');
  expect(read(cwd, 'release/arguments')).toBe(`VERSION=10.20.30\nREVISION=${commit}\n`);
});
