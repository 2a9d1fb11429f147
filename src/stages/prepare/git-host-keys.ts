// Every container is new, so the journal remembers the keys of the hosts that `init` fetches modules from.
import { outcomeIn } from '../../engine/spawn.ts';
import type { SshAccess } from '../../engine/ssh-agent.ts';
import type { Environment } from '../../environment/environment.ts';
import { addGitHostKeys } from '../../history/transitions.ts';
import { Failure, messageOf } from '../../runtime/failure.ts';

export async function recordedGitHostKeys({ history }: Environment): Promise<readonly string[]> {
  return (await history.current()).git_host_keys ?? [];
}

/** Waits for `init`, and records the keys that it was the first to see. */
export async function recordingGitHostKeys<T>(init: Promise<T>, ssh: SshAccess, environment: Environment): Promise<T> {
  const { history, leaseId } = environment;
  const result = await init.catch((error) => {
    if (outcomeIn(error)?.kind !== 'changed host key') throw error;
    throw new Failure(
      `${messageOf(error)}\nA git host shows another key than the one in known_hosts, or else than the one that an ` +
        'earlier put recorded. If the new key is right, put it in known_hosts.',
    );
  });
  // We read the journal before `init`. Without the lease, another put may have applied since.
  if (!leaseId) await history.read();
  const keys = ssh.newKeys();
  if (keys.length > 0) await history.update(addGitHostKeys(keys));
  return result;
}
