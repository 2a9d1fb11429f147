import type { Duplex } from 'node:stream';
import { setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';
import ssh2 from 'ssh2';
import { Failure, messageOf } from '../../runtime/failure.ts';
import { describeKey, type HostKeyCheck } from './host-keys.ts';
import type { Account } from './login.ts';
import { type Ending, runScript, type Script } from './session.ts';

/** Under `MaxSessions 1`, sshd refuses a session until it has cleared the last one away. */
const SESSION_PAUSES_MS = [20, 50, 100, 250, 500, 1000, 2000, 4000];

export interface Target {
  readonly host: string;
  readonly port: number;
  readonly account: Account;
  readonly check: HostKeyCheck;
  /** A connection that the bastion has forwarded. Without it, we connect to the address ourselves. */
  readonly sock?: Duplex;
}

/** The server has answered, and does not take the key or the password. */
export class RefusedLogin extends Error {}

/** A logged-in connection to one server. */
export class Connection {
  private readonly client = new ssh2.Client();
  /** Resolves when the connection has ended, for whatever reason. */
  readonly closed = new Promise<void>((resolve) => this.client.once('close', resolve));

  private constructor(
    private readonly sock: Duplex | undefined,
    private readonly signal: AbortSignal,
  ) {}

  /** Tries once. `signal` closes the connection, during the login or later. */
  static async open(target: Target, patience: number, signal: AbortSignal): Promise<Connection> {
    signal.throwIfAborted();
    const connection = new Connection(target.sock, signal);
    signal.addEventListener('abort', connection.close);
    await connection.logIn(target, patience).catch((error) => {
      connection.close();
      throw error;
    });
    return connection;
  }

  /** `command` must start a shell that reads the script. */
  async run(command: string, script: Script): Promise<Ending> {
    const channel = await this.openSession(command);
    if (!channel) return { kind: 'cut off' };
    const exitCode = new Promise<number | undefined>((resolve) => {
      channel.on('close', (code: unknown) => resolve(typeof code === 'number' ? code : undefined));
    });
    // Reading must not destroy the channel when its output ends, because the exit code comes after that.
    const outputs = [channel, channel.stderr].map((stream) => stream.iterator({ destroyOnReturn: false }));
    return runScript({ stdin: channel, outputs, exitCode }, script).finally(() => channel.close());
  }

  forwardTo(host: string, port: number): Promise<Duplex> {
    return promisify(this.client.forwardOut).call(this.client, '127.0.0.1', 0, host, port) as Promise<Duplex>;
  }

  readonly close = (): void => {
    this.signal.removeEventListener('abort', this.close);
    this.client.end().destroy();
    this.sock?.destroy();
  };

  /** Resolves to undefined if the connection has dropped. */
  private async openSession(command: string): Promise<ssh2.ClientChannel | undefined> {
    for (let refusals = 0; ; refusals++) {
      try {
        return await promisify<string, ssh2.ClientChannel>(this.client.exec).call(this.client, command);
      } catch (error) {
        if (!(error instanceof Error && 'reason' in error && error.reason)) return undefined;
        const pause = SESSION_PAUSES_MS[refusals];
        if (!pause) throw new Failure(`The host takes the login, and refuses a session. (${messageOf(error)})`);
        await setTimeout(pause);
      }
    }
  }

  private logIn({ host, port, account, check, sock }: Target, readyTimeout: number): Promise<void> {
    const { client } = this;
    const { user: username, key, password } = account;
    const byPassword: ssh2.AnyAuthMethod[] = [
      { type: 'password', username, password: password ?? '' },
      {
        type: 'keyboard-interactive',
        username,
        prompt: (_name, _text, _language, prompts, answer) => answer(prompts.map(() => password ?? '')),
      },
    ];
    return new Promise((resolve, reject) => {
      // Never remove this listener: ssh2 can emit an error after the connection has ended.
      client.on('error', (error) =>
        reject(check.refusal ?? (error.level === 'client-authentication' ? refusalOf(account) : error)),
      );
      client.once('close', () => reject(check.refusal ?? new Error('The host closed the connection')));
      client.once('ready', () => {
        check.remember();
        client.setNoDelay(true);
        resolve();
      });
      client.connect({
        ...(sock ? { sock } : { host, port }),
        username,
        readyTimeout,
        keepaliveInterval: 10_000,
        algorithms: { serverHostKey: check.algorithms },
        hostVerifier: (blob: Buffer) => check.verify(blob),
        authHandler: [
          ...(key ? [{ type: 'publickey' as const, username, key }] : []),
          ...(password === undefined ? [] : byPassword),
        ],
      });
    });
  }
}

function refusalOf({ user, key, password }: Account): RefusedLogin {
  const tried = [key && `the key ${describeKey(key.getPublicSSH())}`, password !== undefined && 'the password'];
  return new RefusedLogin(
    `All authentication methods failed: the host refused ${tried.filter(Boolean).join(' and ')} for the user "${user}"`,
  );
}
