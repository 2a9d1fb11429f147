// The real AWS provider and moto. They run in a network namespace with only loopback, because the provider looks names
// up in DNS whatever its endpoint.
import { join } from 'node:path';
import { execa } from 'execa';
import { cleanEnv, freshDir, isRoot, tool, tools, until, writeFiles } from './machine.ts';

export const AWS_PROVIDERS = join(tools, 'aws/plugins');
const ENDPOINT = 'http://127.0.0.1:5000';

export async function startMoto() {
  const dir = writeFiles(freshDir(), {
    terraformrc: `provider_installation {\n  filesystem_mirror {\n    path = "${AWS_PROVIDERS}"\n  }\n}\n`,
  });
  const env = {
    AWS_ENDPOINT_URL: ENDPOINT,
    AWS_ACCESS_KEY_ID: 'moto-key-id',
    AWS_SECRET_ACCESS_KEY: 'moto-secret-key',
    AWS_DEFAULT_REGION: 'us-east-1',
    TF_CLI_CONFIG_FILE: join(dir, 'terraformrc'),
  };
  const options = { cwd: dir, extendEnv: false, env: { ...cleanEnv(), ...env } };
  const start = `PATH=$PATH:/usr/sbin:/sbin ip link set lo up && echo ready && exec "$0" -H 127.0.0.1 -p 5000`;
  const unshare = ['--net', ...(isRoot ? [] : ['--map-root-user'])];
  const moto = execa('unshare', [...unshare, 'sh', '-c', start, tool('moto_server', 'aws')], {
    ...options,
    stderr: 'ignore',
    reject: false,
  });
  // Until then the process is still in our own namespace.
  await new Promise((ready, failed) => {
    moto.stdout.once('data', ready);
    moto.then(failed);
  });
  /** Runs a command in moto's namespace. */
  const wrapper = ['nsenter', `--target=${moto.pid}`, '--net', ...(isRoot ? [] : ['--user', '--preserve-credentials'])];
  const inside = (...command) => execa(wrapper[0], [...wrapper.slice(1), ...command], options);
  await until(() => inside('bash', '-c', '</dev/tcp/127.0.0.1/5000'), 'moto');
  return {
    wrapper,
    /** For the steps and the engine. */
    env,
    /** Runs Python in which `aws(service)` is a client of boto3. */
    byHand: (code) => inside(tool('python', 'aws'), '-c', `from boto3 import client as aws\n${code}`),
    stop: () => {
      moto.kill('SIGKILL');
      return moto;
    },
  };
}
