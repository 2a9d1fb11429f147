// The shell text of steps. Every value in it is quoted, and it travels on standard input, never in arguments.
import { execaSync } from 'execa';
import { quote } from '../../runtime/text.ts';

/**
 * Wraps a step in a script for `sh -s` that cannot outlive us. The shell reads all between the braces before it runs any
 * of it, and a watchdog then waits for standard input to close. That happens on a timeout, on an abort or if we are
 * killed, and the watchdog then ends every process that the step started.
 */
export function supervised(body: string, env: Readonly<Record<string, string>>): string {
  const exports = Object.entries(env).map(([name, value]) => `export ${name}=${quote(value)}\n`);
  return `{
exec 3<&0 </dev/null
(while read -r _; do :; done <&3; kill -TERM 0) >/dev/null 2>&1 &
concourse_watchdog=$!
(
${exports.join('')}${body}
) 3<&-
concourse_status=$?
kill "$concourse_watchdog"
exit "$concourse_status"
}
`;
}

/** `set -e` alone goes on after a failed `a && b`. Through `eval`, each whole command has one status that counts. */
export function commandsBody(commands: string | readonly string[]): string {
  const complete: string[] = [];
  let open = '';
  for (const line of [commands].flat().join('\n').replaceAll('\r\n', '\n').split('\n')) {
    open += `${line}\n`;
    if (execaSync('sh', ['-n'], { input: `{ :\n${open}}\n`, reject: false }).failed) continue;
    complete.push(open);
    open = '';
  }
  return ['set -e', ...[...complete, open].filter((text) => text.trim()).map((text) => `eval ${quote(text)}`)].join(
    '\n',
  );
}

/** The interpreter is given the file to read, so the script runs where /tmp is noexec. */
export function scriptBody(text: string): string {
  const [, interpreter = 'sh -e'] = /^#![ \t]*(.+)/.exec(text) ?? [];
  const words = interpreter
    .trim()
    .replace(/^(\S*\/env) -S\b/, '$1')
    .split(/\s+/);
  return `concourse_script=$(mktemp) || exit
trap 'rm -f "$concourse_script"' EXIT
trap 'exit 143' TERM
printf %s ${quote(text)} >"$concourse_script" || exit
${words.map(quote).join(' ')} "$concourse_script"`;
}

/** Reads a file from standard input, and replaces the old one only when all of it has come. */
export function receiveFile(to: string, name: string, size: number, mode: string): string {
  return `set -e; to=${remotePath(to)}
case $to in */) mkdir -p "$to" ;; esac
if [ -d "$to" ]; then to=$to/${quote(name)}; fi
mkdir -p "$(dirname "$to")"; part=$to.part$$; trap 'rm -f "$part"' EXIT
(umask 077; cat >"$part"); [ "$(wc -c <"$part")" -eq ${size} ]; chmod ${mode} "$part"; mv -f "$part" "$to"`;
}

/** Reads a tar archive from standard input, unless the directory is empty. */
export function receiveDirectory(to: string, { empty, mode }: { empty: boolean; mode?: string }): string {
  return `set -e; to=${remotePath(to)}; mkdir -p "$to"${empty ? '' : '; tar -xpof - -C "$to"'}${mode ? `; chmod ${mode} "$to"` : ''}`;
}

/** Commands start in the user's home directory. */
function remotePath(path: string): string {
  return quote(path.startsWith('/') ? path : `./${path.replace(/^~(\/|$)/, '')}`);
}
