// Cuts text into the words that may be paths, or pieces of one.
import { UNKNOWN } from '../expression-parts.ts';

const LONGEST_PATH = 4096;
const SEPARATORS = /[\s"'`;|&<>()=,:@[\]{}\\]+/;
/** A variable of a shell or a template, and a verb of `format` or `printf`. */
const PLACEHOLDER = /\$\{[^}\n]{0,200}\}|\{\{[^}\n]{0,200}\}\}|\$\w*|%[-+ #\d.[\]]{0,12}[a-z]/g;
/** A string in quotes, a word with escaped spaces, and a value in YAML: these may hold spaces. */
const PHRASES = [/"([^"\n]+)"/g, /'([^'\n]+)'/g, /(?<!\S)(\S+(?:(?<=\\) \S+)+)/g, /[:-] +(\S.*)$/gm];
/** Comments, and commands that read none of their arguments. */
const UNREAD = /(?<!\S)#.*|(?<![\w./-])(?:echo|printf|rm|mkdir|touch)[ \t][^;|&\n()`<>]*/g;
const REDIRECTION = /(?<![-=<])>+[ \t]*["']?([^\s;|&<>()`"']+)/g;

export function mayBePath(text: string): boolean {
  return text !== '' && text.length <= LONGEST_PATH && !text.includes('\n');
}

/** The text itself and its words. Each comes once as it is written, and once with its placeholders as UNKNOWN. */
export function wordsIn(text: string): string[] {
  const words = [...new Set([text, text.replace(PLACEHOLDER, UNKNOWN)])].flatMap((each) => [
    each,
    ...each.split(SEPARATORS),
    ...PHRASES.flatMap((phrase) => [...each.matchAll(phrase)].map(([, inner = '']) => inner.replaceAll('\\ ', ' '))),
  ]);
  // A path may follow a short option, as in `-f../x`, or a scheme, as in `file://x`.
  const bare = words.map((word) => word.replace(/^-\w|^\/\//, ''));
  return [...new Set([...words, ...bare].map((word) => word.trim()))].filter(mayBePath);
}

/** The words of a shell command or script that it may read. */
export function wordsRead(script: string): string[] {
  return wordsIn(script.replaceAll('\\\n', ' ').replace(UNREAD, '').replace(REDIRECTION, ''));
}

/** The files to which it sends output. */
export function wordsWritten(script: string): string[] {
  return [...script.matchAll(REDIRECTION)].map(([, word = '']) => word.replace(PLACEHOLDER, UNKNOWN));
}
