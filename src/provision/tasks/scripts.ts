// The shell text of steps. Every value in it is quoted.
import { execaSync } from 'execa';
import { quote } from '../../runtime/text.ts';

export function withEnv(body: string, env: Readonly<Record<string, string>>): string {
  return [...Object.entries(env).map(([name, value]) => `export ${name}=${quote(value)}`), body].join('\n');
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
