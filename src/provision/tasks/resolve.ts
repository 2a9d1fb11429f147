import { realpathSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { basename, dirname, resolve } from 'node:path';
import { digestFiles, type Entry, listFiles, only } from '../../inputs/files.ts';
import { isInside } from '../../inputs/paths.ts';
import type { Outputs } from '../../model/state.ts';
import type { Task } from '../../options/schema-provisioning.ts';
import { digest } from '../../runtime/digest.ts';
import { Failure } from '../../runtime/failure.ts';
import { canonicalJson, isMap, mapValues } from '../../runtime/json.ts';
import { MASK } from '../../secrets/mask.ts';
import { assertOutputs, outputsNamedIn, substitute, substituteText } from './outputs.ts';

export interface Address {
  readonly host: string;
  readonly port: number | undefined;
}

export interface Host extends Address {
  /** Its key if `hosts` is a map, else its address. The journal records by this id which tasks have run on it. */
  readonly id: string;
  /** What the log calls it: its id, with its address if that is another. */
  readonly label: string;
}

/** A task whose `${output.name}` references have been filled in. */
export interface ResolvedTask {
  readonly task: Task;
  readonly hosts: readonly Host[];
  readonly env: Readonly<Record<string, string>>;
  /** A digest of `state_key`, or else of the steps, their files and `env`. When it changes, the task is due again. */
  readonly key: string;
}

export function taskFiles(tasks: readonly Task[]): { path: string; option: string; kind: 'file' | undefined }[] {
  return tasks.flatMap(({ name, steps }) =>
    steps.flatMap(({ upload, script }) => [
      ...(upload ? [{ path: upload.from, option: `Task "${name}", upload`, kind: undefined }] : []),
      ...(script ? [{ path: script, option: `Task "${name}", script`, kind: 'file' as const }] : []),
    ]),
  );
}

export function needsSsh({ steps, wait_for_cloud_init }: Task): boolean {
  return Boolean(wait_for_cloud_init) || steps.some(({ local }) => local === undefined);
}

/** A file, or a directory and all in it. The entries' paths are relative to `base`. */
export function filesAt(dir: string, path: string): { base: string; name: string; entries: Entry[] } {
  const real = realpathSync(resolve(dir, path));
  const base = dirname(real);
  const name = basename(real);
  return { base, name, entries: listFiles(base, only(name)).filter((entry) => isInside(name, entry.path)) };
}

export async function resolveTask(dir: string, task: Task, outputs: Outputs): Promise<ResolvedTask> {
  assertOutputs([task.hosts, task.state_key, task.env], outputs, `Task "${task.name}"`);
  const hosts = hostsOf(task, outputs);
  const env = (): Record<string, string> =>
    mapValues(task.env ?? {}, (value) => substituteText(String(value), outputs));
  const content = async (): Promise<unknown> => {
    const files = taskFiles([task]).map(({ path }) => filesAt(dir, path));
    return [task.steps, env(), await Promise.all(files.map(({ base, entries }) => digestFiles(base, entries)))];
  };
  const key = task.state_key === undefined ? await content() : substituteText(String(task.state_key), outputs);
  // `env` is a getter, so that a task with its own state_key can be judged while the outputs in its env are still unknown.
  return {
    task,
    hosts,
    key: digest(canonicalJson([task.name, key])).slice(0, 32),
    get env() {
      return env();
    },
  };
}

export function hostsOf({ name, hosts }: Task, outputs: Outputs): Host[] {
  if (hosts === undefined) return [{ id: 'local', label: 'local', host: '', port: undefined }];
  const secret = outputsNamedIn(hosts).some((output) => outputs[output]?.sensitive);
  const fanOut = (value: unknown, id?: string): [string | undefined, unknown][] => {
    if (id === undefined && Array.isArray(value)) return value.flatMap((item) => fanOut(item));
    return id === undefined && isMap(value) ? Object.entries(value) : [[id, value]];
  };
  const found = fanOut(substitute(hosts, outputs)).map(([key, text], index): Host => {
    const id = key ?? String(text).trim();
    const label = secret ? `${MASK} ${index + 1}` : id.replace(/\p{Cc}/gu, ' ');
    const written = typeof text === 'string' ? text.trim() : '';
    const address = parseAddress(written);
    if (address) return { id, label: secret || id === written ? label : `${label} (${written})`, ...address };
    throw new Failure(
      `Task "${name}": the host ${JSON.stringify(label.slice(0, 80))} has no address like web.example.com, 10.0.0.1 or 10.0.0.1:2222.`,
    );
  });
  return [...new Map(found.map((host) => [host.id, host])).values()];
}

export function parseAddress(given: string): Address | undefined {
  const text = given.trim();
  if (isIPv6(text)) return { host: text, port: undefined };
  const [, bracketed, plain, port] = /^(?:\[([\w:.%]+)\]|(\w[\w.-]*))(?::(\d{1,5}))?$/.exec(text) ?? [];
  const host = bracketed ?? plain;
  return host && Number(port ?? 0) < 65_536 ? { host, port: port ? Number(port) : undefined } : undefined;
}
