import type { ParsedKey } from 'ssh2';
import type { Outputs } from '../../model/state.ts';
import type { PutSettings } from '../../options/put.ts';
import type { Ssh } from '../../options/schema-provisioning.ts';
import { parseDuration } from '../../runtime/duration.ts';
import { Failure } from '../../runtime/failure.ts';
import { type Pin, parsePins } from './host-keys.ts';
import { assertOutputs, outputsNamedIn, substitute, substituteText } from './outputs.ts';
import { readPrivateKey } from './private-key.ts';
import { type Address, parseAddress } from './resolve.ts';

export interface Account {
  readonly user: string;
  readonly key: ParsedKey | undefined;
  readonly password: string | undefined;
  readonly port: number;
  readonly pins: readonly Pin[];
}

export interface Login extends Account {
  readonly timeout: number;
  readonly check: NonNullable<Ssh['host_key_check']>;
  readonly bastion: (Account & { readonly address: Address }) | undefined;
}

type Given = Pick<Ssh, 'user' | 'private_key' | 'passphrase' | 'password' | 'port' | 'host_keys'>;

/** Refuses a login that cannot work, before anything is applied. One that uses outputs can be checked only afterwards. */
export function assertLogin(put: PutSettings): void {
  const { ssh, privateKey } = put;
  if (!ssh.user || !(ssh.private_key ?? privateKey ?? ssh.password)) {
    throw new Failure(
      'provision tasks need ssh.user, and ssh.private_key or ssh.password. They are never stored, so give them to the put that applies.',
    );
  }
  if (outputsNamedIn(ssh).length === 0) readLogin(put, {});
}

export function readLogin({ ssh, privateKey }: PutSettings, outputs: Outputs): Login {
  assertOutputs(ssh, outputs, 'ssh');
  const text = (value: string | number | undefined): string | undefined =>
    value === undefined ? undefined : substituteText(String(value), outputs);
  const account = (given: Given, place: string, inherited?: Account): Account => {
    const key = text(given.private_key);
    const port = Number(text(given.port) ?? 22);
    if (!Number.isInteger(port) || port < 1 || port > 65_535) {
      throw new Failure(`${place}.port must be a number from 1 to 65535.`);
    }
    const pins = given.host_keys === undefined ? undefined : parsePins(substitute(given.host_keys, outputs));
    return {
      user: text(given.user) ?? inherited?.user ?? '',
      key: key === undefined ? inherited?.key : readPrivateKey(key, text(given.passphrase), `${place}.private_key`),
      password: text(given.password) ?? inherited?.password,
      port,
      pins: pins ?? inherited?.pins.filter(({ names }) => names !== undefined) ?? [],
    };
  };

  const own = account({ private_key: privateKey, ...ssh }, 'ssh');
  const address = ssh.bastion && parseAddress(text(ssh.bastion.host) ?? '');
  if (ssh.bastion && !address) throw new Failure('ssh.bastion.host is not an address.');
  return {
    ...own,
    timeout: parseDuration(ssh.timeout ?? '5m'),
    check: ssh.host_key_check ?? 'accept-new',
    bastion: ssh.bastion && address && { ...account(ssh.bastion, 'ssh.bastion', own), address },
  };
}
