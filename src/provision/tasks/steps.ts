import { createReadStream } from 'node:fs';
import { join, relative } from 'node:path';
import { Readable } from 'node:stream';
import { create } from 'tar';
import { readText } from '../../inputs/documents.ts';
import type { Task, TaskStep } from '../../options/schema-provisioning.ts';
import { filesAt } from './resolve.ts';
import { commandsBody, receiveDirectory, receiveFile, scriptBody } from './scripts.ts';

/** A step made ready once, for all of its task's hosts. */
export type ReadyStep = { readonly title: string } & (
  | { readonly kind: 'remote' | 'local'; readonly body: string }
  | { readonly kind: 'upload'; readonly receiver: string; readonly content: () => NodeJS.ReadableStream }
);

export function readySteps(dir: string, { steps }: Task): ReadyStep[] {
  return steps.map(({ upload, script, run, local }, index): ReadyStep => {
    const title = (what: string): string => `Step ${index + 1} (${what})`;
    if (upload) return { kind: 'upload', title: title(`upload ${upload.from}`), ...readyUpload(dir, upload) };
    if (script) {
      return { kind: 'remote', title: title(`script ${script}`), body: scriptBody(readText(dir, script, 'script')) };
    }
    return {
      kind: run ? 'remote' : 'local',
      title: title(run ? 'run' : 'local'),
      body: commandsBody(run ?? local ?? ''),
    };
  });
}

function readyUpload(
  dir: string,
  { from, to, mode }: NonNullable<TaskStep['upload']>,
): { receiver: string; content: () => NodeJS.ReadableStream } {
  const {
    base,
    name,
    entries: [top, ...inside],
  } = filesAt(dir, from);
  const source = join(base, name);
  if (top && !top.directory) {
    return {
      receiver: receiveFile(to, name, top.size, mode ?? top.mode.toString(8)),
      content: () => createReadStream(source),
    };
  }
  const paths = inside.map(({ path }) => `./${relative(name, path)}`);
  const archive = (): Readable =>
    Readable.from(paths.length > 0 ? create({ cwd: source, noDirRecurse: true, maxReadSize: 2 ** 16 }, paths) : []);
  return { receiver: receiveDirectory(to, { empty: paths.length === 0, mode }), content: archive };
}
