// The engine's functions that paths are commonly built with. Those that read files are in files-read.ts.

import { basename, dirname, resolve } from 'node:path';
import { UNKNOWN } from '../../../config/expression-parts.ts';
import { jsonIn } from '../../../runtime/json.ts';
import { concatenate, fromJson, keysOf, listOf, membersOf, textsOf, type Value } from './expression.ts';

/** These give one of their arguments, or a collection of the same members. */
const PASSING =
  /^(try|coalesce(list)?|concat|merge|compact|distinct|sort|reverse|setunion|to(list|map|string)|(non)?sensitive|pathexpand)$/;

/** `cwd` is where the engine runs. */
export function callFunction(name: string, args: readonly Value[], cwd: string): Value {
  const [first = [], second = [], third = []] = args;
  const each = (change: (text: string) => string): Value => textsOf(first).map(change);
  const [other = ''] = textsOf(second);
  const [replacement = ''] = textsOf(third);
  switch (name) {
    case 'abspath':
      return each((path) => (path.startsWith(UNKNOWN) ? path : resolve(cwd, path)));
    case 'dirname':
      return each((path) => (path.endsWith(UNKNOWN) ? UNKNOWN : dirname(path)));
    case 'basename':
      return each((path) => basename(path));
    case 'lower':
      return each((text) => text.toLowerCase());
    case 'chomp':
    case 'trimspace':
      return each((text) => text.trim());
    case 'trimprefix':
      return each((text) => (text.startsWith(other) ? text.slice(other.length) : text));
    case 'trimsuffix':
      return each((text) => (text.endsWith(other) ? text.slice(0, text.length - other.length) : text));
    case 'replace':
      return /^\/.*\/$/.test(other) ? [UNKNOWN] : each((text) => text.replaceAll(other, () => replacement));
    case 'format':
      return textsOf(first).flatMap((format) =>
        concatenate(format.split(/%[^a-z%]*[a-z]/).flatMap((text, at) => (at ? [args[at] ?? [], [text]] : [[text]]))),
      );
    case 'join':
      return second.flatMap((list) =>
        concatenate(keysOf([list]).flatMap((key, at) => [at ? first : [''], membersOf([list], [key])])),
      );
    case 'jsondecode':
      return textsOf(first).flatMap((text) => fromJson(jsonIn(text) ?? UNKNOWN));
    case 'lookup':
      return [...membersOf(first, textsOf(second)), ...third];
    case 'element':
    case 'one':
      return membersOf(first);
    case 'keys':
      return listOf([keysOf(first)]);
    case 'values':
      return listOf([membersOf(first)]);
    case 'flatten':
      return [...first, ...membersOf(first).filter((member) => typeof member !== 'string')];
    case 'toset':
      return setOf(textsOf(membersOf(first)));
    default:
      return PASSING.test(name) ? args.flat() : [UNKNOWN];
  }
}

/** In a set, each member is its own key. */
export function setOf(texts: readonly string[]): Value {
  return [new Map(texts.map((text) => [text, [text]]))];
}
