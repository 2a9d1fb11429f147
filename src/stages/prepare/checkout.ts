import { join } from 'node:path';
import { warnWithoutLocking } from '../../backends/backend.ts';
import { assertConfigFlags } from '../../backends/config-flags.ts';
import { withoutCredentials } from '../../backends/credentials.ts';
import { log } from '../../concourse/log.ts';
import { engineEnv } from '../../engine/spawn.ts';
import { sshEnv } from '../../engine/ssh-agent.ts';
import type { Environment } from '../../environment/environment.ts';
import { WorkingDirectory } from '../../environment/working-directory.ts';
import { requirePath } from '../../inputs/paths.ts';
import { ENGINE_NAMES, type Env } from '../../model/engine.ts';
import type { PutSettings } from '../../options/put.ts';
import { Failure } from '../../runtime/failure.ts';
import type { Inputs } from './inputs.ts';
import { concealInputs } from './secrets.ts';
import { engineFor, providersFor } from './tools.ts';

/** Inputs, with the engine initialised in their root module. */
export interface Checkout extends Inputs {
  /** The environment of local commands. It includes the SSH agent. */
  readonly env: Env;
  /** Absent if only tasks run. */
  readonly workdir: WorkingDirectory | undefined;
}

export interface BackendAccess {
  /** Keeps the backend's credentials out of the plan, which matters if it is stored. */
  readonly credentialsApart?: boolean;
  /** For a plan that was made with those credentials in the environment. */
  readonly throughEnv?: boolean;
  /** Planning creates a missing workspace. With this, the engine runs on a copy instead. */
  readonly createNothing?: boolean;
}

/** Runs `init`. */
export async function prepare(
  inputs: Inputs,
  put: PutSettings,
  environment: Environment,
  { credentialsApart, throughEnv, createNothing }: BackendAccess = {},
): Promise<Checkout> {
  const { source, lockTimeout, parallelism } = put;
  const { configuration, overlay } = inputs;
  const encryptsState =
    source.engine === 'opentofu' && Boolean(configuration?.module.encryptsState || source.env.TF_ENCRYPTION);
  if (encryptsState && source.encryptionKeys.length === 0) {
    throw new Failure(
      'OpenTofu encrypts this state, so source.encryption_key is required. Without it, the variables and outputs ' +
        'that are stored with each run would be unencrypted beside the state.',
    );
  }
  concealInputs(inputs, source);
  const base = engineEnv(source.env);
  const env = { ...base, ...(await sshEnv(put.privateKey, put.knownHosts, base)) };
  if (!configuration) return { ...inputs, env, workdir: undefined };

  const { root, module, variables, initFlags } = configuration;
  const { settings } = environment.backend;
  const dir = join(put.dir, root);
  assertConfigFlags(settings, env, dir, Boolean(credentialsApart));
  const pluginDir = initFlags.pluginDir && requirePath(dir, initFlags.pluginDir, 'plugin_dir', 'directory');
  log.heading(`Initialising ${ENGINE_NAMES[source.engine]} in ${root}`);
  const engine = await engineFor(configuration, put, environment);
  const offer = await providersFor(configuration, put, env, overlay);
  const workdir = new WorkingDirectory(environment, {
    ...{ engine, dir, overlay, env, lockTimeout, parallelism, module, variables },
    backend: credentialsApart
      ? withoutCredentials(settings, source.env, { engine: source.engine, throughEnv })
      : settings,
    initFlags: { ...initFlags, pluginDir, offer },
    encryptsState,
  });
  if (createNothing && !(await environment.exists())) await workdir.useCopyOf((await environment.state())?.text);
  else await workdir.useBackend();
  if (!createNothing) warnWithoutLocking(source);
  return { ...inputs, env, workdir };
}

/** For work that only runs with a configuration. */
export function requireWorkdir({ workdir }: Checkout): WorkingDirectory {
  if (!workdir) throw new Error('This stage needs a configuration.');
  return workdir;
}
