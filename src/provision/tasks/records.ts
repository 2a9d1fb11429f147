// What the journal knows of hosts, and when it forgets one.
import type { HostRecord, Journal, RecordedAddress } from '../../history/formats/current.ts';
import { digest } from '../../runtime/digest.ts';
import type { Address, Host } from './resolve.ts';

/** A copy of the journal's entries about hosts, which a put may change. */
export interface HostRecords {
  readonly tasks: Record<string, Record<string, HostRecord>>;
  readonly host_keys: Record<string, string>;
  readonly bastions: Record<string, RecordedAddress>;
}

export interface TaskHosts {
  readonly name: string;
  readonly hosts: readonly Host[];
}

export function recordsIn({ tasks, host_keys, bastions }: Journal): HostRecords {
  const copy = structuredClone({ tasks, host_keys, bastions });
  // Without a prototype, because a task may have any name.
  return {
    tasks: Object.assign(Object.create(null), copy.tasks),
    host_keys: { ...copy.host_keys },
    bastions: { ...copy.bastions },
  };
}

/** Hosts are recorded by digest, because the journal is never encrypted and a host's id may come from a sensitive output. */
export function recordName(text: string): string {
  return digest(text).slice(0, 20);
}

export function hostKeyName(id: string, port: number): string {
  return recordName(`${id} ${port}`);
}

export function addressRecord({ host, port }: Address): RecordedAddress {
  return { host: recordName(host.toLowerCase()), port };
}

/** The task's record of this host. A host whose address has changed has none. */
export function recordOf({ tasks }: HostRecords, task: string, host: Host): HostRecord | undefined {
  const record = tasks[task]?.[recordName(host.id)];
  const here = addressRecord(host);
  const { address = here } = record ?? {};
  return address.host === here.host && address.port === here.port ? record : undefined;
}

/** Gives an address to each record from an earlier release, which has none. */
export function addAddresses({ tasks }: HostRecords, { name, hosts }: TaskHosts): void {
  const own = tasks[name] ?? {};
  for (const host of hosts) {
    const record = own[recordName(host.id)];
    if (record) own[recordName(host.id)] = { ...record, address: record.address ?? addressRecord(host) };
  }
}

/** Forgets the hosts that have left the task, and those whose address has changed. */
export function keepOnly(records: HostRecords, task: TaskHosts): void {
  const { name, hosts } = task;
  if (!records.tasks[name]) return;
  addAddresses(records, task);
  const kept = hosts.flatMap((host) => {
    const record = recordOf(records, name, host);
    return record ? [[recordName(host.id), record] as const] : [];
  });
  records.tasks[name] = Object.fromEntries(kept);
}

/**
 * Whether a host's recorded key may be that of an earlier server. It is not while one of the put's tasks knows the
 * host. A task that has never run says nothing about its hosts, so then the tasks of other puts count too.
 */
export function isNewServer(records: HostRecords, host: Host, task: string, tasksOfPut: readonly string[]): boolean {
  const witnesses = records.tasks[task] ? tasksOfPut : Object.keys(records.tasks);
  return !witnesses.some((name) => {
    const record = recordOf(records, name, host);
    return record && !record.without_login;
  });
}
