import { createHmac } from 'node:crypto';
import type { ServerHostKeyAlgorithm } from 'ssh2';
import type { Ssh } from '../../options/schema-provisioning.ts';
import { digest } from '../../runtime/digest.ts';
import { Failure } from '../../runtime/failure.ts';
import { isMap, leavesOf } from '../../runtime/json.ts';
import { hostKeyName } from './records.ts';

const ALGORITHMS: ServerHostKeyAlgorithm[] = [
  'ssh-ed25519',
  'ecdsa-sha2-nistp256',
  'ecdsa-sha2-nistp384',
  'ecdsa-sha2-nistp521',
  'rsa-sha2-512',
  'rsa-sha2-256',
  'ssh-rsa',
];

export interface Peer {
  readonly id: string;
  readonly host: string;
  readonly port: number;
}

/** A host key from `ssh.host_keys`. */
export interface Pin {
  /** Host names as in `known_hosts`, or a key of the map. Without them the pin is for every host. */
  readonly names: string | undefined;
  readonly key: string;
}

export function parsePins(given: unknown): Pin[] {
  if (isMap(given)) {
    return Object.entries(given).flatMap(([names, keys]) => parsePins(keys).map(({ key }) => ({ names, key })));
  }
  if (Array.isArray(given)) return given.flatMap(parsePins);
  const lines = leavesOf(given).flatMap((text) => text.split('\n').map((line) => line.trim()));
  return lines
    .filter((line) => line !== '' && !line.startsWith('#'))
    .map((line) => {
      const [, names, base64] =
        /^(?:([^\s@]\S*)\s+)??(?:ssh-|ecdsa-)\S+\s+(AAAA[A-Za-z0-9+/=]{16,})(?:\s|$)/.exec(line) ?? [];
      if (!base64) {
        throw new Failure('ssh.host_keys holds a line that is neither a public key nor a plain known_hosts line.');
      }
      return { names, key: describeKey(Buffer.from(base64, 'base64')) };
    });
}

/** Verifies one host's key. Without this, ssh2 accepts any key. */
export class HostKeyCheck {
  /** Why the key was refused. A refused key is not retried. */
  refusal: Failure | undefined;
  private seen: string | undefined;
  private readonly pinned: string[];
  private readonly name: string;

  /** `recorded` is the journal's map of first-seen keys, and is added to. */
  constructor(
    peer: Peer,
    pins: readonly Pin[],
    private readonly mode: NonNullable<Ssh['host_key_check']>,
    private readonly recorded: Record<string, string>,
  ) {
    this.name = hostKeyName(peer.id, peer.port);
    this.pinned = pinsFor(peer, pins).map(({ key }) => key);
  }

  /** A host has keys of several types, and must be asked for one that we can compare. */
  get algorithms(): ServerHostKeyAlgorithm[] {
    const types = this.expected.map((key) => key.split(' ')[0]);
    const known = (algorithm: string): number => Number(types.includes(algorithm.replace(/^rsa-.*/, 'ssh-rsa')));
    return ALGORITHMS.toSorted((a, b) => known(b) - known(a));
  }

  verify(blob: Buffer): boolean {
    const { expected, mode, pinned } = this;
    this.seen = describeKey(blob);
    if (expected.includes(this.seen) || (expected.length === 0 && mode !== 'strict')) return true;
    const reason =
      expected.length === 0
        ? 'is not known, and host_key_check is strict. Add it to ssh.host_keys.'
        : pinned.length > 0
          ? 'is not among those in ssh.host_keys.'
          : `has changed from ${expected[0]}. If the server was replaced other than by an apply, pin its key in ssh.host_keys, or give hosts as a map from each server's own id to its address.`;
    this.refusal = new Failure(`The host key ${this.seen} ${reason}`);
    return false;
  }

  /** Called after a successful login. A host that is still booting may show a key that it then replaces. */
  remember(): void {
    if (this.seen && this.mode !== 'off') this.recorded[this.name] = this.seen;
  }

  private get expected(): string[] {
    const recorded = this.mode === 'off' ? undefined : this.recorded[this.name];
    return this.pinned.length > 0 || !recorded ? this.pinned : [recorded];
  }
}

/** Like OpenSSH, this looks a host on another port than 22 up as `[host]:port`, and only then by its bare name. */
function pinsFor({ id, host, port }: Peer, pins: readonly Pin[]): Pin[] {
  const name = host.toLowerCase();
  const under = (wanted: string): Pin[] => pins.filter(({ names }) => names !== undefined && isNamed(wanted, names));
  const withPort = port === 22 ? [] : under(`[${name}]:${port}`);
  const ownSpellings = [`${name}:${port}`, `[${name}]:${port}`];
  const own = pins.filter(
    ({ names }) =>
      names === undefined ||
      (names === id && id !== host) ||
      names.split(',').some((each) => ownSpellings.includes(each.toLowerCase())),
  );
  return [...own, ...(withPort.length > 0 ? withPort : under(name))];
}

/** Whether the first field of a `known_hosts` line stands for this name. Only `*` and `?` are special in a pattern. */
export function isNamed(name: string, names: string): boolean {
  const [, salt, hash] = /^\|1\|([^|]+)\|(.+)$/.exec(names) ?? [];
  if (salt) return createHmac('sha1', Buffer.from(salt, 'base64')).update(name).digest('base64') === hash;
  const matching = names.split(',').filter((pattern) => {
    const literal = pattern.replace(/^!/, '').replace(/[^\w*?]/g, '\\$&');
    return new RegExp(`^${literal.replace(/\*+/g, '.*').replaceAll('?', '.')}$`, 'i').test(name);
  });
  return matching.length > 0 && !matching.some((pattern) => pattern.startsWith('!'));
}

/** The type and the fingerprint, as `ssh-keygen -l` prints it. */
export function describeKey(blob: Buffer): string {
  const type = blob
    .subarray(4, 4 + blob.readUInt32BE(0))
    .toString()
    .replace(/[^\w@.-]/g, '');
  return `${type} SHA256:${digest(blob, 'base64').replace(/=+$/, '')}`;
}
