import type { Duplex } from 'node:stream';
import { setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';
import ssh2 from 'ssh2';
import { eachLine } from '../../concourse/lines.ts';
import { formatDuration } from '../../runtime/duration.ts';
import { Failure, messageOf } from '../../runtime/failure.ts';
import { HostKeyCheck } from './host-keys.ts';
import type { Account, Login } from './login.ts';
import type { Address, Host } from './resolve.ts';

const HANDSHAKE_MS = 20_000;

export interface Dialling {
  readonly host: Host;
  readonly login: Login;
  readonly recordedKeys: Record<string, string>;
  readonly signal: AbortSignal;
  readonly say: (line: string) => void;
}

/** One login on the way to a host: to the bastion, or to the host itself. */
interface Hop {
  /** The name under which its host key is recorded. */
  readonly id: string;
  readonly address: Address;
  readonly account: Account;
  /** A connection that the bastion has forwarded. Without it, we connect to the address ourselves. */
  readonly sock?: Duplex;
}

/** A logged-in connection to one host, through the bastion if there is one. */
export class Connection {
  private readonly clients: ssh2.Client[] = [];

  private constructor(private readonly dialling: Dialling) {}

  /** Tries until `ssh.timeout`. While a host boots it may refuse the connection, and later the login too. */
  static async open(dialling: Dialling): Promise<Connection> {
    const { login, signal, say } = dialling;
    const deadline = Date.now() + login.timeout;
    let told = '';
    for (let delay = 250; ; delay = Math.min(delay * 2, 5000)) {
      signal.throwIfAborted();
      const connection = new Connection(dialling);
      signal.addEventListener('abort', connection.close);
      try {
        await connection.dial(Math.min(HANDSHAKE_MS, Math.max(deadline - Date.now(), 3000)));
        return connection;
      } catch (error) {
        connection.close();
        signal.throwIfAborted();
        if (error instanceof Failure) throw error;
        if (Date.now() >= deadline) {
          throw new Failure(`No login within ${formatDuration(login.timeout)} (ssh.timeout): ${messageOf(error)}`);
        }
        if (told !== messageOf(error)) {
          say(`${messageOf(error)}. Trying again for up to ${formatDuration(deadline - Date.now())}.`);
        }
        told = messageOf(error);
      }
      await setTimeout(Math.min(delay, deadline - Date.now()), undefined, { signal }).catch(() => {});
    }
  }

  /**
   * Resolves to the exit code, or to undefined if the connection dropped or the command was killed.
   * If `input` is text, the command's standard input stays open after it, as a `supervised` script needs.
   */
  async exec(command: string, input: string | (() => NodeJS.ReadableStream)): Promise<number | undefined> {
    const client = this.clients.at(-1);
    const channel =
      client &&
      (await promisify<string, ssh2.ClientChannel>(client.exec)
        .call(client, command)
        .catch(() => undefined));
    if (!channel) return undefined;
    // Reading must not destroy the channel when its output ends, because the exit code comes after that.
    const read = [channel, channel.stderr].map((stream) =>
      eachLine(stream.iterator({ destroyOnReturn: false }), this.dialling.say).catch(() => {}),
    );
    const code = await new Promise<unknown>((resolve, reject) => {
      channel.on('close', resolve).on('error', () => {});
      if (typeof input === 'string') channel.write(input);
      else input().on('error', reject).pipe(channel);
    });
    await Promise.all(read);
    return typeof code === 'number' ? code : undefined;
  }

  readonly close = (): void => {
    this.dialling.signal.removeEventListener('abort', this.close);
    for (const client of this.clients.splice(0).reverse()) client.end().destroy();
  };

  private async dial(patience: number): Promise<void> {
    const { host, login } = this.dialling;
    const { bastion } = login;
    const target: Hop = { id: host.id, address: host, account: login };
    if (!bastion) return void (await this.logIn(target, patience));
    const first: Hop = { id: `bastion ${bastion.address.host}`, address: bastion.address, account: bastion };
    const jump = await this.logIn(first, patience).catch((error) => {
      throw Object.assign(error, { message: `Bastion: ${messageOf(error)}` });
    });
    const forwarding = promisify(jump.forwardOut).call(jump, '127.0.0.1', 0, host.host, host.port ?? login.port);
    const silence = setTimeout(patience).then(() =>
      Promise.reject(new Error('The bastion got no answer from the host')),
    );
    const sock = (await Promise.race([forwarding, silence])) as Duplex;
    await this.logIn({ ...target, sock }, patience);
  }

  private logIn({ id, address, account, sock }: Hop, readyTimeout: number): Promise<ssh2.Client> {
    const { login, recordedKeys } = this.dialling;
    const { user: username, key, password, pins } = account;
    const host = address.host;
    const port = address.port ?? account.port;
    const check = new HostKeyCheck({ id, host, port }, pins, login.check, recordedKeys);
    const byPassword: ssh2.AnyAuthMethod[] = [
      { type: 'password', username, password: password ?? '' },
      {
        type: 'keyboard-interactive',
        username,
        prompt: (_name, _text, _language, prompts, answer) => answer(prompts.map(() => password ?? '')),
      },
    ];
    const client = new ssh2.Client();
    this.clients.push(client);
    return new Promise((resolve, reject) => {
      // Never remove this listener: ssh2 can emit an error after the connection has ended.
      client.on('error', (error) => reject(check.refusal ?? error));
      client.once('close', () => reject(check.refusal ?? new Error('The host closed the connection')));
      client.once('ready', () => {
        check.remember();
        resolve(client.setNoDelay(true));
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
