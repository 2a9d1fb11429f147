import { once } from 'node:events';
import { execa } from 'execa';
import { atExit } from '../concourse/clean-up.ts';
import type { Env } from '../model/engine.ts';
import { Failure } from '../runtime/failure.ts';
import { textIfAny } from '../runtime/files.ts';
import { scratchFile, scratchPath } from '../runtime/scratch.ts';
import { quote, withUnixLines } from '../runtime/text.ts';

export interface SshSettings {
  readonly privateKey: string | undefined;
  /** The option. With it, no other host or key is accepted. */
  readonly knownHosts: string | undefined;
  /** The `known_hosts` lines of the keys that earlier puts saw first. */
  readonly recordedKeys: readonly string[];
}

export interface SshAccess {
  /** The variables that let git and provisioners use the key and check hosts. */
  readonly env: Record<string, string>;
  /** The `known_hosts` lines that git's ssh has added so far, for the hosts that it did not know. */
  readonly newKeys: () => string[];
}

/** The private key is never written to disk. */
export async function openSshAccess(
  { privateKey, knownHosts, recordedKeys }: SshSettings,
  env: Env,
): Promise<SshAccess> {
  const known = withUnixLines(knownHosts || recordedKeys.join('\n'));
  const file = scratchFile('known_hosts', known);
  const options = [
    `StrictHostKeyChecking=${knownHosts ? 'yes' : 'accept-new'}`,
    `UserKnownHostsFile="${file}" ~/.ssh/known_hosts`,
    'HashKnownHosts=yes',
    'BatchMode=yes',
  ];
  // For each option ssh takes the first value, so those in the user's own command win.
  const command = [env.GIT_SSH_COMMAND ?? 'ssh', ...options.map((option) => `-o ${quote(option)}`)].join(' ');
  return {
    env: { GIT_SSH_COMMAND: command, ...(privateKey ? { SSH_AUTH_SOCK: await startAgent(privateKey) } : {}) },
    newKeys: () => textIfAny(file).slice(known.length).split('\n').filter(Boolean),
  };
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
