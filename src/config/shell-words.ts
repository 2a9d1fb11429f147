import { UNKNOWN } from './expression.ts';

/** A word of a shell command that may be a path. */
export interface Word {
  /** Without its quotes. A shell variable or a wildcard is UNKNOWN. */
  readonly text: string;
  /** `entered` is a directory that the shell changes to, and `written` the target of a redirection. */
  readonly role: 'argument' | 'entered' | 'written';
}

export const LONGEST_PATH = 4096;
const TOKEN = /#[^\n]*|[;|&()`\n]|>+|(?:"(?:[^"\\]|\\.)*"|'[^']*'|\\.|[^\s;|&<>()`"'\\]+)+/gs;
const READS_NO_ARGUMENT = /^(echo|printf|rm|mkdir|touch)$/;
const BEFORE_A_COMMAND = /^(then|else|do|\{)$/;

/** The words of a command or script that may name something it reads. `env` holds the shell variables that are known. */
export function shellWords(script: string, env: ReadonlyMap<string, string> = new Map(), printed = false): Word[] {
  const variables = new Map([['PWD', '.'], ...env]);
  const words: Word[] = [];
  let [command, written] = [printed ? 'echo' : '', false];
  for (const [token] of script.replaceAll('\\\n', ' ').matchAll(TOKEN)) {
    if (/^[#;|&()`\n]/.test(token)) [command, written] = ['', false];
    else if (token.startsWith('>')) written = true;
    else if (!BEFORE_A_COMMAND.test(token)) {
      const unquoted = token.replace(/"((?:[^"\\]|\\.)*)"|'([^']*)'|\\(.)/gs, '$1$2$3');
      const text = unquoted
        .replace(/\$\{(\w+)\}|\$(\w+)/g, (_, braced, bare) => variables.get(braced ?? bare) ?? UNKNOWN)
        .replace(/\$\(.*\)|\$\{.*?\}|`.*`|[*?]+/gs, UNKNOWN);
      const unread = !written && READS_NO_ARGUMENT.test(command);
      // The text of `sh -c "…"` or of "$(…)" is a command too.
      if (unquoted !== token && /\s/.test(unquoted))
        for (const word of shellWords(unquoted, variables, unread)) words.push(word);
      const [, name, assigned = ''] = /^(\w+)=(.*)$/s.exec(text) ?? [];
      if (name) variables.set(name, assigned.length > LONGEST_PATH ? UNKNOWN : assigned);
      if (written) words.push({ text, role: 'written' });
      else if (/^(cd|pushd)$/.test(command)) words.push({ text, role: 'entered' });
      else if (!unread) for (const path of pathsIn(text)) words.push({ text: path, role: 'argument' });
      if (!name && !written) command ||= text;
      written = false;
    }
  }
  return words;
}

/** A path may follow an option, as in `--config=x`, `-fx`, `@x` and `file://x`, or stand in a list, as in `x:/mnt`. */
function pathsIn(word: string): string[] {
  return [...new Set([word, word.replace(/^-\w|^.*?=@?|^@/s, ''), ...word.split(/fileb?:\/\/|[=,:@]/)])];
}
