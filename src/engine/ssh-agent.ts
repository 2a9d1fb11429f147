import { once } from 'node:events';
import { execa } from 'execa';
import { atExit } from '../concourse/clean-up.ts';
import type { Env } from '../model/engine.ts';
import { Failure } from '../runtime/failure.ts';
import { scratchFile, scratchPath } from '../runtime/scratch.ts';
import { quote, withUnixLines } from '../runtime/text.ts';

/** Environment variables that let git and provisioners use the key and check hosts. The key is never written to disk. */
export async function sshEnv(
  privateKey: string | undefined,
  knownHosts: string | undefined,
  env: Env,
): Promise<Record<string, string>> {
  const file = scratchFile('known_hosts', withUnixLines(knownHosts ?? ''));
  const options = [
    `StrictHostKeyChecking=${knownHosts ? 'yes' : 'accept-new'}`,
    `UserKnownHostsFile="${file}" ~/.ssh/known_hosts`,
    'BatchMode=yes',
  ];
  // For each option ssh takes the first value, so those in the user's own command win.
  const command = [env.GIT_SSH_COMMAND ?? 'ssh', ...options.map((option) => `-o ${quote(option)}`)].join(' ');
  return { GIT_SSH_COMMAND: command, ...(privateKey ? { SSH_AUTH_SOCK: await startAgent(privateKey) } : {}) };
}

async function startAgent(privateKey: string): Promise<string> {
  const socket = scratchPath('agent');
  // ssh-agent exits with its command, and `cat` exits when our pipe closes. So even a killed step leaves no agent.
  const agent = execa('ssh-agent', ['-a', socket, 'sh', '-c', 'echo "$SSH_AGENT_PID"; exec cat'], {
    buffer: false,
    reject: false,
    detached: true,
    stderr: 'ignore',
  });
  const started = await Promise.race([once(agent.stdout, 'data'), agent.then(() => undefined)]);
  if (!started) throw new Failure("private_key needs OpenSSH's ssh-agent, which could not be started.");
  atExit(() => process.kill(Number(String(started[0]))));

  const added = await execa('ssh-add', ['-q', '-'], {
    input: withUnixLines(privateKey),
    env: { SSH_AUTH_SOCK: socket, SSH_ASKPASS_REQUIRE: 'never' },
    reject: false,
    detached: true,
  });
  if (added.failed) {
    throw new Failure(`private_key is not a private key without a passphrase. ${added.stderr ?? ''}`.trim());
  }
  return socket;
}
