import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { eachLine } from '../../concourse/lines.ts';
import { log } from '../../concourse/log.ts';
import type { Env } from '../../model/engine.ts';
import { formatDuration, parseDuration } from '../../runtime/duration.ts';
import { Failure } from '../../runtime/failure.ts';
import { interruption } from '../../runtime/interrupt.ts';
import { quote } from '../../runtime/text.ts';
import { cloudInitScript } from '../cloud-init.ts';
import type { Login } from './login.ts';
import type { Host, ResolvedTask } from './resolve.ts';
import { supervised } from './scripts.ts';
import { Connection } from './ssh.ts';
import type { ReadyStep } from './steps.ts';

/** A reboot kills our wait for cloud-init once or twice. If it is killed this often, something else is the cause. */
const MOST_KILLED_WAITS = 5;

/** What all hosts of a task share. */
export interface TaskRun extends ResolvedTask {
  readonly steps: readonly ReadyStep[];
  readonly login: Login | undefined;
  readonly recordedKeys: Record<string, string>;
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
        this.assertSuccess(await this.performStep(step));
      }
    } finally {
      clearTimeout(timer);
      interruption.removeEventListener('abort', stop);
      this.connection?.close();
    }
  }

  private async performStep(step: ReadyStep): Promise<number | undefined> {
    const { task, env } = this.run;
    const shell = task.sudo ? 'sudo -n sh' : 'sh';
    if (step.kind === 'upload') return (await this.connect()).exec(`${shell} -c ${quote(step.receiver)}`, step.content);
    if (step.kind === 'remote') return (await this.connect()).exec(`${shell} -s`, supervised(step.body, env));

    const { host, id } = this.host;
    const child = execa('sh', ['-s'], {
      cwd: this.run.local.cwd,
      env: {
        ...this.run.local.env,
        PROVISION_HOST: host,
        PROVISION_HOST_ID: id,
        PROVISION_PORT: String(this.host.port ?? this.run.login?.port ?? 22),
      },
      extendEnv: false,
      detached: true,
      buffer: false,
      reject: false,
    });
    // One stream keeps the step's output and its errors in their order.
    child.stdin.write(`exec 2>&1\n${supervised(step.body, env)}`);
    const end = (): void => void child.stdin.end();
    this.stopper.signal.addEventListener('abort', end);
    await Promise.all([eachLine(child.stdout, this.say), eachLine(child.stderr, this.say)]);
    this.stopper.signal.removeEventListener('abort', end);
    return (await child).exitCode;
  }

  /** cloud-init may reboot the host midway, or just after it says that it is done. */
  private async waitForCloudInit(): Promise<void> {
    this.doing = 'The wait for cloud-init';
    for (let killed = 0; ; ) {
      const connection = await this.connect();
      let code = await connection.exec('sh -s', supervised(cloudInitScript(), {}));
      if (code === 0) code = await connection.exec('sleep 1', '');
      const ended = code !== undefined && (code <= 128 || ++killed === MOST_KILLED_WAITS);
      if (ended || this.stopper.signal.aborted) return this.assertSuccess(code);
      const cause = code === undefined ? 'The host went away' : `The wait ended with exit code ${code}`;
      this.say(`${cause}, as it does in a reboot. Connecting again.`);
      connection.close();
      this.connection = undefined;
      await sleep(500 * Math.max(killed, 1));
    }
  }

  private async connect(): Promise<Connection> {
    const { login, recordedKeys } = this.run;
    if (!login) throw new Error('A step on the host has no login.');
    this.connection ??= await Connection.open({
      host: this.host,
      login,
      recordedKeys,
      signal: this.stopper.signal,
      say: this.say,
    });
    return this.connection;
  }

  private assertSuccess(code: number | undefined): void {
    this.stopper.signal.throwIfAborted();
    if (code === undefined) {
      throw new Failure(`${this.doing} was cut off: the connection dropped, or the command was killed.`);
    }
    if (code !== 0) throw new Failure(`${this.doing} failed with exit code ${code}.`);
  }
}
