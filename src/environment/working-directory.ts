import { join } from 'node:path';
import { backendSecrets, withoutCredentials } from '../backends/credentials.ts';
import { conceal, log, SHORTEST_SECRET } from '../concourse/log.ts';
import { engineEnv, Workdir } from '../engine/cli.ts';
import { ENGINE_NAMES } from '../engine/find.ts';
import type { Invocation } from '../engine/spawn.ts';
import { sshEnv } from '../engine/ssh-agent.ts';
import { writeVariables } from '../engine/variables.ts';
import type { Job } from '../flow/job.ts';
import { needPath } from '../inputs/paths.ts';
import { EncryptedState, type State } from '../model/state.ts';
import { Failure } from '../runtime/failure.ts';
import { scratchFile } from '../runtime/scratch.ts';
import { givenSecrets } from '../secrets/sources.ts';
import type { Configuration, Inputs } from '../stages/prepare/mounted-inputs.ts';

/** A job with its inputs in place and, where they hold a configuration, the engine set up in it. */
export class Workplace {
  private connected = false;

  private constructor(
    readonly job: Job,
    readonly inputs: Inputs,
    /** What local commands start from, the SSH agent included. */
    readonly processEnv: Readonly<Record<string, string | undefined>>,
    private readonly engineDir: Workdir | undefined,
  ) {}

  static async prepare(job: Job, inputs: Inputs): Promise<Workplace> {
    const { put, env, overlay } = job;
    const { configuration } = inputs;
    checkSecrets(job, configuration);
    const base = engineEnv(put.source.env);
    const processEnv = { ...base, ...(await sshEnv(put.privateKey, put.knownHosts, base)) };
    if (!configuration) return new Workplace(job, inputs, processEnv, undefined);

    const engine = env.site.engine();
    const workdir = new Workdir({
      engine,
      dir: join(put.dir, configuration.root),
      overlay,
      env: processEnv,
      lockTimeout: put.lockTimeout,
      variables: writeVariables(configuration.variables),
      evaluatesEarly: configuration.module.evaluatesEarly,
    });
    const place = new Workplace(job, inputs, processEnv, workdir);
    log.heading(`Initialising ${ENGINE_NAMES[engine.kind]} in ${configuration.root}`);
    // Planning creates a missing workspace, so a preview of one runs on a copy.
    if (put.action.kind === 'preview' && !(await env.exists())) await place.useCopyOf((await env.state())?.text, true);
    else await place.connect(true);
    return place;
  }

  get workdir(): Workdir {
    if (!this.engineDir) throw new Error('This stage needs a configuration.');
    return this.engineDir;
  }

  get configuration(): Configuration {
    if (!this.inputs.configuration) throw new Error('This stage needs a configuration.');
    return this.inputs.configuration;
  }

  /** Runs the engine on this environment's workspace, in view of the user. */
  run(args: readonly string[], rewrite: NonNullable<Invocation['rewrite']> = (line) => line): Promise<string> {
    const { put, env } = this.job;
    const flags = [this.workdir.lockFlag, ...(put.parallelism ? [`-parallelism=${put.parallelism}`] : [])];
    const waiting = `Waiting up to ${put.lockTimeout / 1000}s (lock_timeout) for the lock on the state of "${env.name}"...`;
    const [command = '', ...rest] = args;
    return this.workdir.run(env.workspace, [command, ...flags, ...rest], {
      shown: true,
      rewrite: (line, stream) => rewrite(line.replace(/Acquiring state lock\. This may take.*\.\.\./, waiting), stream),
    });
  }

  /** The variables that the apply of a saved plan takes. OpenTofu needs them all again, and Terraform 1.7 refuses any. */
  get applyFlags(): readonly string[] {
    if (this.workdir.settings.engine.kind === 'opentofu') return this.workdir.variables.args;
    const { variables, module } = this.configuration;
    return writeVariables(variables.filter(({ name }) => module.variables.get(name)?.ephemeral)).args;
  }

  async state(): Promise<State | undefined> {
    const { env } = this.job;
    try {
      return await env.state();
    } catch (error) {
      if (error instanceof EncryptedState && this.connected) return this.workdir.pullState(env.workspace);
      throw error;
    }
  }

  /** Points the engine at the real backend. */
  async connect(first = false): Promise<void> {
    const { put, env } = this.job;
    const { backend } = put.source;
    const stored = put.action.kind === 'plan' || put.action.kind === 'stored';
    const setup = stored
      ? withoutCredentials(backend, put.source.env)
      : { config: { ...backend.config }, env: {}, files: {} };
    const workspace = (await env.exists()) ? env.workspace : 'default';
    const init = { type: backend.type, setup, workspace, flags: this.initFlags(first), shown: first };
    // While the engine starts, the probe costs no time.
    await Promise.all([this.workdir.init(init), env.site.store.probe?.()]);
    this.connected = true;
  }

  /** Points the engine at a throwaway backend that holds this state. */
  async useCopyOf(text: string | undefined, first = false): Promise<void> {
    const { workspace } = this.job.env;
    // An engine that encrypts reads no plain state from a backend, but it does push one.
    const pushed =
      text !== undefined && encryptsState(this.job, this.configuration) && !text.includes('"encrypted_data"');
    this.connected = false;
    await this.workdir.initScratch(workspace, pushed ? undefined : text, this.initFlags(first), first);
    if (pushed) await this.workdir.pushState(workspace, scratchFile('copy.tfstate', text));
  }

  private initFlags(first: boolean): string[] {
    const { pluginDir, frozen } = this.configuration;
    return [
      ...(pluginDir
        ? [`-plugin-dir=${needPath(this.workdir.settings.dir, pluginDir, 'plugin_dir', 'directory')}`]
        : []),
      ...(first && !this.inputs.restored ? [] : ['-get=false']),
      ...(first && frozen ? ['-lockfile=readonly'] : []),
    ];
  }
}

function encryptsState({ put: { source } }: Job, configuration: Configuration | undefined): boolean {
  return source.engine === 'opentofu' && Boolean(configuration?.module.encryptsState || source.env.TF_ENCRYPTION);
}

function checkSecrets(job: Job, configuration: Configuration | undefined): void {
  const { source } = job.put;
  if (encryptsState(job, configuration) && source.encryptionKeys.length === 0) {
    throw new Failure(
      'OpenTofu encrypts this state, so source.encryption_key is required. Without it, the variables and outputs ' +
        'that are stored with each run would lie in clear beside the state.',
    );
  }
  if (!configuration) return;
  const { variables, module } = configuration;
  conceal(givenSecrets(variables, module));
  const secrets = backendSecrets(source.backend, source.env).filter(({ length }) => length >= SHORTEST_SECRET);
  const stored = variables.filter(({ name }) => module.variables.get(name)?.ephemeral === false);
  const leaking = stored.filter(({ text }) => secrets.some((secret) => text.includes(secret)));
  for (const name of new Set(leaking.map((variable) => variable.name))) {
    log.warn(
      `The variable "${name}" holds a secret of the backend, which is therefore stored with the plan. Pass it in env, or declare the variable ephemeral.`,
    );
  }
}
