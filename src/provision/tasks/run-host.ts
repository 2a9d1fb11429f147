import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { log } from '../../concourse/log.ts';
import type { Env } from '../../model/engine.ts';
import { formatDuration, parseDuration } from '../../runtime/duration.ts';
import { Failure } from '../../runtime/failure.ts';
import { interruption } from '../../runtime/interrupt.ts';
import { cloudInitScript } from '../cloud-init.ts';
import type { Connection } from './connection.ts';
import type { Dialler } from './dialler.ts';
import type { Login } from './login.ts';
import type { Host, ResolvedTask } from './resolve.ts';
import { withEnv } from './scripts.ts';
import { type Ending, runScript } from './session.ts';
import type { ReadyStep } from './steps.ts';
import { type HostScript, sendUpload } from './upload.ts';

/** A reboot kills our wait for cloud-init once or twice. If it is killed this often, something else is the cause. */
const MOST_KILLED_WAITS = 5;

/** What all hosts of a task share. */
export interface TaskRun extends ResolvedTask {
  readonly steps: readonly ReadyStep[];
  readonly login: Login | undefined;
  /** Where `local` steps run. */
  readonly local: { readonly cwd: string; readonly env: Env };
}

/** One task on one host. */
export class HostRun {
  private readonly stopper = new AbortController();
  private connection: Connection | undefined;
  private doing = 'Connecting';

  constructor(
    private readonly run: TaskRun,
    private readonly host: Host,
    private readonly dialler: Dialler | undefined,
  ) {}

  readonly say = (line: string): void => log.line(`[${this.host.label}] ${line}`);

  async perform(): Promise<void> {
    const { task, steps } = this.run;
    const limit = parseDuration(task.timeout ?? '30m');
    const stop = (): void => this.stopper.abort(interruption.reason);
    const expire = (): void =>
      this.stopper.abort(
        new Failure(`${this.doing} did not end within the task's timeout of ${formatDuration(limit)}.`),
      );
    const timer = limit > 0 ? setTimeout(expire, Math.min(limit, 2 ** 31 - 1)) : undefined;
    interruption.addEventListener('abort', stop);
    try {
      if (task.wait_for_cloud_init) await this.waitForCloudInit();
      for (const step of steps) {
        this.doing = step.title;
        this.say(step.title);
        await this.performStep(step);
      }
    } finally {
      clearTimeout(timer);
      interruption.removeEventListener('abort', stop);
      this.connection?.close();
    }
  }

  private async performStep(step: ReadyStep): Promise<void> {
    if (step.kind === 'upload') return sendUpload(step.upload, (script) => this.onHost(script));
    const script = { body: withEnv(step.body, this.run.env) };
    return step.kind === 'remote' ? this.onHost(script) : this.inContainer(script.body);
  }

  private async onHost(script: HostScript): Promise<void> {
    const connection = await this.connect();
    const shell = this.run.task.sudo ? 'sudo -n sh -s' : 'sh -s';
    this.assertSuccess(await connection.run(shell, { onLine: this.say, ...script }));
  }

  private async inContainer(body: string): Promise<void> {
    const { local, login } = this.run;
    const { host, id, port } = this.host;
    const { signal } = this.stopper;
    signal.throwIfAborted();
    const child = execa('sh', ['-s'], {
      cwd: local.cwd,
      env: {
        ...local.env,
        PROVISION_HOST: host,
        PROVISION_HOST_ID: id,
        PROVISION_PORT: String(port ?? login?.port ?? 22),
      },
      extendEnv: false,
      detached: true,
      buffer: false,
      reject: false,
    });
    const { stdin, stdout, stderr } = child;
    const exitCode = child.then((result) => result.exitCode);
    const stop = (): void => void stdin.end();
    signal.addEventListener('abort', stop);
    const ending = await runScript({ stdin, outputs: [stdout, stderr], exitCode }, { body, onLine: this.say });
    signal.removeEventListener('abort', stop);
    // A child that the step has left running holds this open.
    stdout.destroy();
    this.assertSuccess(ending);
  }

  /** cloud-init may reboot the host midway, or just after it says that it is done. */
  private async waitForCloudInit(): Promise<void> {
    this.doing = 'The wait for cloud-init';
    for (let killed = 0; ; ) {
      const connection = await this.connect();
      const run = (body: string): Promise<Ending> => connection.run('sh -s', { body, onLine: this.say });
      let ending = await run(cloudInitScript());
      if (ending.kind === 'exited' && ending.code === 0) ending = await run('sleep 1');
      const ended = ending.kind !== 'cut off' && (!suggestsReboot(ending) || ++killed === MOST_KILLED_WAITS);
      if (ended || this.stopper.signal.aborted) return this.assertSuccess(ending);
      const cause = ending.kind === 'cut off' ? 'The host went away' : `The wait ended with exit code ${ending.code}`;
      this.say(`${cause}, as it does in a reboot. Connecting again.`);
      connection.close();
      this.connection = undefined;
      await sleep(500 * Math.max(killed, 1));
    }
  }

  private async connect(): Promise<Connection> {
    const { dialler } = this;
    if (!dialler) throw new Error('A step on the host has no login.');
    this.connection ??= await dialler.connect(this.host, this.stopper.signal, this.say);
    return this.connection;
  }

  private assertSuccess(ending: Ending): void {
    this.stopper.signal.throwIfAborted();
    if (ending.kind === 'cut off') {
      throw new Failure(`${this.doing} was cut off: the connection dropped, or the command was killed.`);
    }
    if (ending.kind === 'not run') {
      const said = ending.said ? `said: ${ending.said.slice(0, 500)}` : 'said nothing.';
      throw new Failure(
        `${this.doing} did not run, as happens with a forced command, an account that has no shell, or a sudo that ` +
          `refuses. The host ended with exit code ${ending.code}, and ${said}`,
      );
    }
    if (ending.code !== 0) throw new Failure(`${this.doing} failed with exit code ${ending.code}.`);
  }
}

/** A signal has ended the wait, or sshd has turned the session away with 254, as it does while /etc/nologin exists. */
function suggestsReboot({ kind, code }: Exclude<Ending, { kind: 'cut off' }>): boolean {
  return kind === 'exited' ? code > 128 : code === 254;
}
