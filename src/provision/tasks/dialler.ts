import type { Duplex } from 'node:stream';
import { setTimeout } from 'node:timers/promises';
import { formatDuration } from '../../runtime/duration.ts';
import { Failure, messageOf } from '../../runtime/failure.ts';
import { Connection, RefusedLogin } from './connection.ts';
import { HostKeyCheck } from './host-keys.ts';
import type { Login } from './login.ts';
import { addressRecord, type HostRecords, hostKeyName } from './records.ts';
import type { Host } from './resolve.ts';

const HANDSHAKE_MS = 20_000;

/** The pause between two tries doubles, from the first to the longest. */
const WHILE_UNREACHABLE = { first: 250, longest: 5000 };
/** sshd adds 5 s of penalty for each refused login, and bans a client that has 15 s. At this pace they never add up. */
const AFTER_REFUSAL = { first: 5000, longest: 30_000 };

type Bastion = NonNullable<Login['bastion']>;

/** Logs in to the hosts of one task. They share one connection to the bastion, which many logins at once would ban. */
export class Dialler {
  private readonly closer = new AbortController();
  private toBastion: Promise<Connection> | undefined;

  /** The host keys that it sees are added to `records`. */
  constructor(
    private readonly login: Login,
    private readonly records: HostRecords,
  ) {}

  /** Tries until `ssh.timeout`. While a host boots it may refuse the connection, and later the login too. */
  async connect(host: Host, signal: AbortSignal, say: (line: string) => void): Promise<Connection> {
    const { timeout } = this.login;
    const deadline = Date.now() + timeout;
    let refusal = '';
    let told = '';
    for (let pause = 0; ; ) {
      try {
        return await this.dial(host, Math.min(HANDSHAKE_MS, Math.max(deadline - Date.now(), 3000)), signal);
      } catch (error) {
        signal.throwIfAborted();
        if (error instanceof Failure) throw error;
        const cause = messageOf(error);
        if (error instanceof RefusedLogin) refusal = cause;
        if (Date.now() >= deadline) {
          // A server that has banned us only drops the connection, which says nothing of the reason.
          const causes = refusal && refusal !== cause ? `${refusal}. After that: ${cause}` : cause;
          throw new Failure(`No login within ${formatDuration(timeout)} (ssh.timeout): ${causes}`);
        }
        if (told !== cause) say(`${cause}. Trying again for up to ${formatDuration(deadline - Date.now())}.`);
        told = cause;
      }
      const { first, longest } = refusal ? AFTER_REFUSAL : WHILE_UNREACHABLE;
      pause = Math.min(Math.max(pause * 2, first), longest);
      await setTimeout(Math.min(pause, deadline - Date.now()), undefined, { signal }).catch(() => {});
    }
  }

  close(): void {
    this.closer.abort();
  }

  private async dial({ id, host, port: given }: Host, patience: number, signal: AbortSignal): Promise<Connection> {
    signal.throwIfAborted();
    const { login, records } = this;
    const port = given ?? login.port;
    const check = new HostKeyCheck({ id, host, port }, login.pins, login.check, records.host_keys);
    const sock = login.bastion && (await unlessAborted(this.forward(login.bastion, { host, port }, patience), signal));
    return Connection.open({ host, port, account: login, check, sock }, patience, signal);
  }

  private async forward(bastion: Bastion, to: { host: string; port: number }, patience: number): Promise<Duplex> {
    this.toBastion ??= this.logInTo(bastion, patience);
    const forwarding = (await this.toBastion).forwardTo(to.host, to.port);
    const silence = setTimeout(patience, undefined, { ref: false }).then(() =>
      Promise.reject(new Error('The bastion got no answer from the host')),
    );
    return Promise.race([forwarding, silence]);
  }

  private async logInTo(bastion: Bastion, patience: number): Promise<Connection> {
    const { login, records } = this;
    const { host } = bastion.address;
    const peer = { id: `bastion ${host}`, host, port: bastion.address.port ?? bastion.port };
    const check = new HostKeyCheck(peer, bastion.pins, login.check, records.host_keys);
    const forget = (): void => {
      this.toBastion = undefined;
    };
    try {
      const connection = await Connection.open({ ...peer, account: bastion, check }, patience, this.closer.signal);
      records.bastions[hostKeyName(peer.id, peer.port)] = addressRecord(peer);
      void connection.closed.then(forget);
      return connection;
    } catch (error) {
      // For a while, a refusal is the answer for every host that asks.
      void setTimeout(error instanceof RefusedLogin ? AFTER_REFUSAL.first - 500 : 0, undefined, { ref: false }).then(
        forget,
      );
      throw Object.assign(error as Error, { message: `Bastion: ${messageOf(error)}` });
    }
  }
}

function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const stop = (): void => reject(signal.reason);
    signal.addEventListener('abort', stop);
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', stop));
  });
}
