import { createReadStream } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { Readable } from 'node:stream';
import { create } from 'tar';
import type { Entry } from '../../inputs/files.ts';
import type { TaskStep } from '../../options/schema-provisioning.ts';
import { addTo } from '../../runtime/maps.ts';
import { quote } from '../../runtime/text.ts';
import { filesAt } from './resolve.ts';
import type { Script } from './session.ts';

/** Linux gives up after this many links in a row. */
const MOST_LINKS = 40;

/** Without `onLine`, its output goes to the log. */
export type HostScript = Omit<Script, 'onLine'> & Partial<Script>;

export interface Upload {
  /** The file or directory in the container, and its entry. */
  readonly source: string;
  readonly top: Entry;
  /** What a directory holds, by paths relative to it. */
  readonly inside: readonly Entry[];
  /** The path on the host. */
  readonly to: string;
  readonly mode: string | undefined;
}

export function readyUpload(dir: string, { from, to, mode }: NonNullable<TaskStep['upload']>): Upload {
  const { base, name, entries } = filesAt(dir, from);
  const [top = { path: name, size: 0, mode: 0, directory: true }, ...inside] = entries;
  return {
    source: join(base, name),
    top,
    inside: inside.map((entry) => ({ ...entry, path: relative(name, entry.path) })),
    // Commands start in the user's home directory.
    to: to.startsWith('/') ? to : `./${to.replace(/^~(\/|$)/, '')}`,
    mode,
  };
}

/**
 * tar would put a directory or a file in the place of a link that the host has there. So a directory is sent in
 * parts: what belongs behind each such link goes by itself.
 */
export async function sendUpload(upload: Upload, onHost: (script: HostScript) => Promise<void>): Promise<void> {
  const { source, top, inside, to, mode } = upload;
  if (!top.directory) {
    const place = `to=${quote(to)}
case $to in */) mkdir -p "$to" ;; esac
if [ -d "$to" ]; then to=$to/${quote(top.path)}; fi`;
    return onHost(fileScript(source, place, top.size, mode ?? top.mode.toString(8)));
  }

  const linked = await linksOnHost(upload, onHost);
  const parts = new Map<string, string[]>([['.', []]]);
  for (const { path, directory } of inside) {
    let root = dirname(path);
    while (!parts.has(root)) root = dirname(root);
    if (!linked.has(path)) addTo(parts, root, `./${relative(root, path)}`);
    else if (directory) parts.set(path, []);
  }
  for (const [root, paths] of parts) await onHost(directoryScript(join(source, root), `${to}/${root}`, paths));
  for (const file of inside.filter(({ path, directory }) => linked.has(path) && !directory)) {
    const place = `to=${quote(`${to}/${file.path}`)}`;
    await onHost(fileScript(join(source, file.path), place, file.size, file.mode.toString(8)));
  }
  if (mode) await onHost({ body: `chmod ${mode} ${quote(to)}` });
}

/**
 * The paths of the upload's files and directories at which the host has a link. A link to another file of the upload
 * is left out, and so replaced: one file cannot hold both contents.
 */
async function linksOnHost(
  { inside, to }: Upload,
  onHost: (script: HostScript) => Promise<void>,
): Promise<Set<string>> {
  const paths = inside.filter(({ link }) => link === undefined).map(({ path }) => path);
  const body = `cd ${quote(to)} 2>/dev/null || exit 0
set -- ${paths.map((path) => quote(`./${path}`)).join(' ')}
index=-1
for path; do
  index=$((index + 1))
  [ -L "$path" ] || continue
  if [ -f "$path" ]; then
    for other; do if [ ! -L "$other" ] && [ "$other" -ef "$path" ]; then continue 2; fi; done
  fi
  echo "link at $index"
done`;
  const lines = new Set<string>();
  await onHost({ body, onLine: (line) => void lines.add(line) });
  return new Set(paths.filter((_, index) => lines.has(`link at ${index}`)));
}

/** `place` is shell text that sets `to`. The old file is replaced only when all of the new one has come. */
function fileScript(source: string, place: string, size: number, mode: string): HostScript {
  const body = `set -e
${place}
links=0
while [ -L "$to" ]; do
  if [ $((links += 1)) -gt ${MOST_LINKS} ]; then echo "$to is in a loop of links."; exit 1; fi
  target=$(readlink "$to")
  case $target in /*) to=$target ;; *) to=$(dirname "$to")/$target ;; esac
done
if [ -e "$to" ] && [ ! -f "$to" ]; then echo "$to is there already, and is not a regular file."; exit 1; fi
mkdir -p "$(dirname "$to")"; part=$to.part$$; trap 'rm -f "$part"' EXIT
(umask 077; cat >"$part"); [ "$(wc -c <"$part")" -eq ${size} ]; chmod ${mode} "$part"; mv -f "$part" "$to"`;
  return { body, input: () => createReadStream(source) };
}

function directoryScript(source: string, to: string, paths: string[]): HostScript {
  const make = `mkdir -p ${quote(to)}`;
  if (paths.length === 0) return { body: make };
  return {
    body: `${make} && tar -xpof - -C ${quote(to)}`,
    input: () => Readable.from(create({ cwd: source, noDirRecurse: true, maxReadSize: 2 ** 16 }, paths)),
  };
}
