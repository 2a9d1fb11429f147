// Hosts that come, go and fail, and servers that are not as plain as those in tasks.test.ts.
import { existsSync, readlinkSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from '@jest/globals';
import { execa } from 'execa';
import { s3 } from '../support/backends.ts';
import { freshDir, isRunning, read, tool, until, writeFiles } from '../support/machine.ts';
import { ENGINES, repo, resource, trace } from '../support/resource.ts';
import { newKey, startSshd, user } from '../support/sshd.ts';

const servers = [];
const started = async (options) => servers[servers.push(await startSshd(options)) - 1];
const sshd = await started({ addresses: ['127.0.0.1', '127.0.0.3'] });
afterAll(() => Promise.all(servers.map(({ stop }) => stop())));

const only = (task, ssh = sshd.ssh) => ({
  action: 'provision',
  ssh,
  provision: [{ name: 'deploy', hosts: '127.0.0.1', steps: [{ run: 'true' }], ...task }],
});
const results = ({ log }) =>
  [...log.slice(log.lastIndexOf('TASK')).matchAll(/^deploy +\S+(?: \(\S+\))? +([a-z ]+)/gm)].map(([, text]) => text);
/** A server whose key has a forced command. */
async function forcing(command, options) {
  const server = await started(options);
  writeFiles(server.dir, { authorized_keys: `command="${command.replaceAll('"', '\\"')}" ${server.key.public}` });
  return server;
}

describe.each(ENGINES)('on %s', (engine) => {
  test('a server that is made anew under its old name and address is a new host, with a new key', async () => {
    const infra = resource(s3(), { engine, ssh: sshd.ssh });
    const options = { key: sshd.key, port: sshd.port, addresses: [`127.0.2.${ENGINES.indexOf(engine) + 1}`] };
    let server = await started(options);
    const rebuild = async () => {
      await server.stop();
      server = await started(options);
    };
    const both = { a: '127.0.0.1', b: options.addresses[0] };
    const inputs = (hosts) =>
      repo(`resource "terraform_data" "vm" {\n for_each = ${JSON.stringify(hosts)}\n input = each.value\n}
        output "hosts" { value = { for name, vm in terraform_data.vm : name => vm.input } }`);
    const { provision } = only({ hosts: '${output.hosts}' });
    const replace = ['terraform_data.vm["b"]'];
    await infra.apply(inputs(both), { provision });

    await infra.apply(inputs({ a: both.a }), { provision });
    await rebuild();
    expect(results(await infra.apply(inputs(both), { provision }))).toEqual(['up to date', 'ran']);

    await rebuild();
    const plan = await infra.plan(inputs(both), { provision, replace });
    expect(plan.file('plan.txt')).toContain(`hosts due: b (${both.b})\n`);
    expect(results(await infra.applyPlan(plan))).toEqual(['up to date', 'ran']);

    await rebuild();
    await infra.apply(inputs(both), { replace });
    expect(results(await infra.put({ action: 'provision', provision }))).toEqual(['up to date', 'ran']);

    await rebuild();
    const unexplained = await infra.failedPut({ action: 'provision', provision, force_provision: true });
    expect(unexplained.log).toContain('has changed from');
  });

  test("a git host's first key is recorded, and must then match unless known_hosts says otherwise", async () => {
    const first = await started();
    const origin = writeFiles(freshDir(), { 'main.tf': '' });
    const commit = 'git init -q . && git add . && git -c user.name=t -c user.email=t@example.com commit -qm first';
    await execa('sh', ['-c', commit], { cwd: origin });
    const infra = resource(s3(), { engine, private_key: first.key.private });
    const inputs = repo(`module "m" { source = "git::ssh://${user}@127.0.0.1:${first.port}${origin}" }`);
    await infra.plan(inputs);
    await infra.apply(inputs);
    expect((await infra.backend.journal('prod')).git_host_keys).toEqual([expect.stringMatching(/^\|1\|/)]);

    await first.stop();
    const second = await started({ key: first.key, port: first.port });
    expect((await infra.failedApply(inputs)).log).toContain('If the new key is right, put it in known_hosts');
    expect(second.logins()).toBe(0);
    await infra.apply(inputs, { known_hosts: `[127.0.0.1]:${first.port} ${second.hostKey}` });
  });
});

test('a dead host goes last the next time, and max_failures lets the others start at once', async () => {
  const infra = resource(s3());
  const hosts = ['127.0.0.2', '127.0.0.1', '127.0.0.4', '127.0.0.3'];
  const put = (task) => infra.failedPut(only({ hosts, max_in_flight: 1, ...task }, { ...sshd.ssh, timeout: '0' }));
  expect(results(await put({}))).toEqual(['failed', 'not started', 'not started', 'not started']);
  expect(results(await put({}))).toEqual(['not started', 'ran', 'failed', 'not started']);
  expect(results(await put({ hosts: { ...hosts }, max_failures: 2 }))).toEqual(['failed', 'ran', 'failed', 'ran']);
});

test('no kind of step succeeds under a forced command', async () => {
  const { ssh } = await forcing('echo Log in as the default user');
  for (const task of [{}, { steps: [{ upload: { from: 'repo', to: 'app' } }] }, { wait_for_cloud_init: true }]) {
    const { log } = await resource(s3()).failedPut(only(task, ssh), repo(''));
    expect(log).toMatch(/did not run.*said: Log in as the default user/);
  }
});

test("under tcsh and MaxSessions 1, every step works, and uploads follow the host's links", async () => {
  const { ssh } = await forcing(`${tool('tcsh')} -f -c "$SSH_ORIGINAL_COMMAND"`, { settings: ['MaxSessions 1'] });
  const to = writeFiles(freshDir(), {
    'usr/bin/old': 'old',
    'real/conf': 'old',
    'real/single': 'old',
    bin: { link: 'usr/bin' },
    'usr/bin/deep': { link: '../../real' },
    'etc/conf': { link: '../real/conf' },
    single: { link: 'real/single' },
    current: { link: 'usr' },
    original: 'old',
    alias: { link: 'original' },
  });
  const inputs = {
    'repo/app/bin/tool': { content: 'tool', mode: 0o750 },
    "repo/app/bin/deep/it's !new": 'deep',
    'repo/app/etc/conf': 'conf',
    'repo/app/current': { link: 'etc' },
    'repo/app/original': 'original',
    'repo/app/alias': 'alias',
    'repo/single': 'single',
  };
  const steps = [
    { upload: { from: 'repo/app', to } },
    { upload: { from: 'repo/single', to: `${to}/single` } },
    ...Array(20).fill({ run: ['printf "no line end!"', 'sleep 5 &'] }),
  ];
  const { log } = await resource(s3()).put(only({ steps, sudo: true }, ssh), inputs);
  expect(log.match(/\] no line end!$/gm)).toHaveLength(20);
  const files = ['usr/bin/old', 'usr/bin/tool', "real/it's !new", 'real/conf', 'real/single', 'original', 'alias'];
  expect(files.map((name) => read(to, name))).toEqual(['old', 'tool', 'deep', 'conf', 'single', 'original', 'alias']);
  expect(statSync(join(to, 'bin/tool')).mode & 0o777).toBe(0o750);
  expect(['bin', 'current'].map((name) => readlinkSync(join(to, name)))).toEqual(['usr/bin', 'etc']);
});

test.each(['run', 'local'])(
  'a %s step ends when its shell does, and a timeout ends all that it started',
  async (kind) => {
    const dir = freshDir();
    const service = `until [ -e ${dir}/go ]; do sleep 0.1; done; for n in 1 2 3; do echo more; sleep 0.1; done; touch ${dir}/lives`;
    await resource(s3()).put(only({ timeout: '60s', steps: [{ [kind]: `nohup sh -c '${service}' &` }] }));
    writeFileSync(join(dir, 'go'), '');
    await until(() => existsSync(join(dir, 'lives')));

    const pids = trace();
    const children = ["(trap '' TERM; exec sleep 300)", 'setsid sleep 300', 'timeout 300 sleep 300'];
    const lines = [...children.map((child) => `${child} & ${pids.echo('$!')}`), 'wait'];
    const { log } = await resource(s3()).failedPut(only({ timeout: '3s', steps: [{ [kind]: lines }] }));
    expect(log).toContain("did not end within the task's timeout");
    expect(pids.lines()).toHaveLength(3);
    await until(() => !pids.lines().some(isRunning));
  },
);

test('a wrong key is named, and earns no ban from a host or from a bastion that many hosts share', async () => {
  const wrong = await newKey();
  const [, fingerprint] = (await execa(tool('ssh-keygen'), ['-lf', wrong.file])).stdout.split(' ');
  const refused = async (hosts, through) => {
    const server = await started();
    const ssh = { ...server.ssh, private_key: wrong.private, timeout: '6s', ...through(server) };
    const { log } = await resource(s3()).failedPut(only({ hosts }, ssh));
    expect(log.match(/failed: No login.*/g)).toEqual(hosts.map(() => expect.stringContaining(fingerprint)));
    expect(server.log()).not.toMatch(/drop connection/);
  };
  const many = [1, 2, 3, 4, 5, 6].map((number) => `127.0.0.${number}`);
  await Promise.all([
    refused(['127.0.0.1'], () => ({})),
    refused(many, ({ port }) => ({ bastion: { host: '127.0.0.1', port } })),
  ]);
});
