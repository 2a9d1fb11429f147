import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import { addressesIn } from '../support/backends.ts';
import { Concourse } from '../support/concourse.ts';
import { freshDir, read, unique } from '../support/machine.ts';
import { startSshd, user } from '../support/sshd.ts';

const release = (stack, version) => ({ [`terraform/${stack}/release.auto.tfvars`]: `release = "${version}"` });

function passed({ succeeded, log }) {
  if (!succeeded) throw new Error(log);
  return log;
}

test.each(readdirSync('examples').filter((name) => name.endsWith('.yml')))(
  '%s passes lint with no warning',
  async (name) => {
    expect((await execa('dist/concourse-terraform', ['lint', '--strict', join('examples', name)])).stdout).toContain(
      '0 errors and 0 warnings',
    );
  },
);

test('reviewed apply, also after a changed source has wiped the history', async () => {
  const ci = new Concourse('examples/reviewed-apply.yml');
  ci.push('repo');
  await ci.settle();
  expect(ci.builds.map(({ job }) => job)).toEqual(['plan']);

  ci.changeSource('infra', { keep: 30 });
  await expect(ci.run('apply')).rejects.toThrow('No versions satisfy');
  await ci.settle();
  expect(passed(await ci.run('apply'))).toMatch(/^Plan \S+ for "production"/);
  ci.push('repo', release('app', '2.0.0'));
  await ci.settle();
  expect(ci.buildsOf('smoke-test').map(passed)).toEqual([expect.stringContaining('db.production.example.com')]);
  passed(await ci.run('discard'));
  expect((await ci.run('apply')).log).toContain('was discarded');
});

test('staging then production', async () => {
  const ci = new Concourse('examples/staging-then-production.yml', {}, { major: 7 });
  ci.push('repo');
  await ci.settle();
  ci.push('repo', { 'terraform/app/broken.tf': 'resource {' });
  await ci.settle();
  expect(ci.builds.map(({ job, succeeded }) => [job, succeeded])).toEqual([
    ['deploy-staging', true],
    ['plan-production', true],
    ['deploy-staging', false],
  ]);
  passed(await ci.run('apply-production'));
  const servers = async (env) => (await ci.backend(env).state(env)).outputs.web_hosts.value.length;
  expect(await servers('staging')).toBe(1);
  expect(await servers('production')).toBe(3);
});

test('pull-request environments, with a comment and a sweep', async () => {
  const ci = new Concourse('examples/pull-requests.yml');
  const backend = ci.backend('environments');
  for (const number of ['4', '42']) {
    ci.push('pull-request', { '.git/resource/pr': number });
    await ci.settle();
  }
  expect(ci.sent.map(({ params, file }) => file(params.comment_file))).toEqual(
    Array(2).fill(expect.stringMatching(/^### Preview for `production`: 3 to create/)),
  );
  await backend.setJournal(
    'pr-4-web',
    JSON.stringify({ ...(await backend.journal('pr-4-web')), last_apply_at: '2020-01-01T00:00:00Z' }),
  );
  ci.push('nightly');
  await ci.settle();
  ci.builds.forEach(passed);
  expect(await backend.workspaces()).toEqual(['pr-42-web']);
});

test('drift', async () => {
  const [settings, file] = [{ folder: unique() }, join(freshDir(), 'motd')];
  const [deploying, watching] = ['reviewed-apply', 'drift'].map(
    (name) => new Concourse(`examples/${name}.yml`, {}, settings),
  );
  deploying.push('repo', {
    'terraform/app/motd.tf': `resource "local_file" "motd" {\n filename = "${file}"\n content = "hello"\n}`,
  });
  passed(await deploying.run('plan'));
  passed(await deploying.run('apply'));
  for (const content of ['hello', 'by hand']) {
    writeFileSync(file, content);
    watching.push('hourly');
    await watching.settle();
  }
  expect(watching.builds.map(({ succeeded }) => succeeded)).toEqual([true, false]);
  expect(watching.builds[1].log).toMatch(/has drifted.*local_file.motd/s);
});

test('provisioning', async () => {
  const [sshd, site] = [await startSshd(), freshDir()];
  try {
    sshd.cloudInit('echo "status: done"');
    const variables = {
      server_addresses: ['127.0.0.1'],
      ssh_user: user,
      ssh_port: sshd.port,
      ssh_private_key: sshd.key.private,
      site_directory: site,
    };
    const ci = new Concourse('examples/provisioning.yml', variables);
    ci.push('repo', release('servers', '2.0.0'));
    await ci.settle();
    expect(passed(await ci.run('apply'))).toMatch(/cloud-init is done.*Setting up.*Release 2.0.0 is on/s);
    expect(read(site, 'release')).toBe('2.0.0\n');
    expect(read(site, 'index.html')).toContain('It works');
    expect(passed(await ci.run('reprovision'))).toContain('Setting up');
  } finally {
    await sshd.stop();
  }
});

test('the retirement of a service whose stacks have separate keys', async () => {
  const ci = new Concourse('examples/retire-service.yml');
  ci.push('repo');
  passed(await ci.run('deploy'));
  passed(await ci.run('plan-retirement'));
  expect(addressesIn(await ci.backend('billing-data').state('production'))).toEqual(['terraform_data.database']);
  passed(await ci.run('retire'));
  for (const name of ['billing-web', 'billing-data']) expect(await ci.backend(name).workspaces()).toEqual([]);
});
