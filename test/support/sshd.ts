import { connect } from 'node:net';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { freePort, freshDir, linesOf, read, script, tool, until, writeFiles } from './machine.ts';
import { daemon } from './servers.ts';

export const user = userInfo().username;

export async function newKey(...options) {
  const file = join(freshDir(), 'key');
  await execa(tool('ssh-keygen'), ['-q', '-t', 'ed25519', '-N', '', '-f', file, ...options]);
  return { file, private: read(file), public: read(`${file}.pub`) };
}

/**
 * OpenSSH's server on loopback. Its sessions find stand-ins for `sudo` and `cloud-init` first on their PATH, so the
 * real ones never run. Its limits and penalties are the stock ones. `wrapper` is a command that it is started through.
 */
export async function startSshd({
  key = undefined,
  port = undefined,
  addresses = ['127.0.0.1'],
  wrapper = [],
  hostKeys = undefined,
  settings: more = [],
} = {}) {
  const dir = freshDir();
  const [login, keys] = [key ?? (await newKey()), hostKeys ?? [await newKey()]];
  const own = port ?? (await freePort());
  const settings = [
    `Port ${own}`,
    ...addresses.map((address) => `ListenAddress ${address}`),
    ...keys.map(({ file }) => `HostKey ${file}`),
    `AuthorizedKeysFile ${dir}/authorized_keys`,
    `SetEnv PATH=${dir}/bin:/usr/bin:/bin HOME=${dir}`,
    'PidFile none',
    'StrictModes no',
    'PermitUserRC no',
    ...more,
  ];
  writeFiles(dir, {
    config: settings.join('\n'),
    authorized_keys: login.public,
    'bin/sudo': script('[ "$1" = -n ] && shift\nTHROUGH_SUDO=yes exec "$@"'),
    'bin/cloud-init': script('exit 127'),
  });
  const [command, ...args] = [...wrapper, tool('sshd'), '-D', '-f', join(dir, 'config'), '-E', join(dir, 'log')];
  const stop = daemon(command, args);
  const listening = () =>
    new Promise((resolve, reject) => {
      const socket = connect(own, addresses[0]).on('error', reject);
      socket.on('connect', () => resolve(socket.destroy()));
    });
  await until(listening, 'sshd');
  return {
    dir,
    stop,
    port: own,
    key: login,
    hostKey: keys[0].public,
    ssh: { user, private_key: login.private, port: own, timeout: '20s' },
    log: () => read(dir, 'log'),
    logins: () => linesOf(dir, 'log').filter((line) => line.startsWith('Accepted')).length,
    cloudInit: (text) => writeFiles(dir, { 'bin/cloud-init': script(text) }),
  };
}
