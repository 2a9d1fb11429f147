// Collects the paths that strings name, and follows them into templates and scripts.

import { dirname, join, relative, resolve } from 'node:path';
import { isDirectory, readLimited, statOf } from '../runtime/files.ts';
import { evaluateTemplate, membersOf, orUnknown, type Scope, textsOf, UNKNOWN, type Value } from './expression.ts';
import { callFunction, setOf } from './functions.ts';
import { filesMatching } from './glob.ts';
import { LONGEST_PATH, shellWords } from './shell-words.ts';

/** What names a path. */
export interface Reader {
  /** The resource, without keys, if the path is read only when that changes. */
  readonly address?: string;
  /** For a provisioner. */
  readonly when?: 'create' | 'destroy';
  /** A provider, a connection or an ephemeral resource, whose files are credentials. */
  readonly signsIn?: boolean;
}

export interface NamedPath extends Reader {
  /** Relative to the put's directory. It need not exist. */
  readonly path: string;
  /** If given, the files below `path` that match it are meant. */
  readonly pattern?: string;
  /**
   * - `function`: a function of the engine reads it, or sees that it is absent.
   * - `content`: a provisioner or a task reads all of it.
   * - `attribute`: a provider may read all of it.
   * - `mention`: a command or a string holds it, or something like it.
   * - `output`: a command writes it.
   * - `git`: a command asks git about the checkout that it lies in.
   */
  readonly use: 'function' | 'content' | 'attribute' | 'mention' | 'output' | 'git';
}

const LARGEST_TEXT = 2 ** 20;
const FILE_FUNCTION = /^(templatefile|file(exists|base64|md5|sha1|(base64)?sha(256|512))?)$/;
const ASKS_GIT = /\bgit +(rev-parse|rev-list|describe|log|show|diff|status|archive|ls-files)\b/;

export class PathCollector {
  private readonly found = new Map<string, NamedPath>();
  private readonly followed = new Set<string>();
  private readonly rendering = new Set<string>();
  private readonly texts = new Map<string, string>();
  private room = 32 * LARGEST_TEXT;

  /** `dir` is the put's directory. Paths outside it belong to the image, and are left alone. */
  constructor(private readonly dir: string) {}

  paths(): NamedPath[] {
    return [...this.found.values()];
  }

  /** Notes a path that may have unknown parts. Gives its absolute form if it has none, and is among the inputs. */
  add(text: string, cwd: string, use: NamedPath['use'], reader: Reader): string | undefined {
    if (text === '' || text.startsWith(UNKNOWN) || text.length > LONGEST_PATH) return undefined;
    const parts = relative(this.dir, resolve(cwd, text)).split('/');
    if (parts[0] === '..') return undefined;
    const open = parts.findIndex((part) => part.includes(UNKNOWN));
    if (open === -1) return this.note({ ...reader, path: join(...parts), use });
    const rest = parts
      .slice(open)
      .join('/')
      .replace(/[*?[\]{}\\]/g, '\\$&')
      .replace(/\0+/g, '*');
    const [path, pattern] = [
      join(...parts.slice(0, open)),
      use === 'mention' ? rest : rest.replace(/(^|\/)\*$/, '$1**'),
    ];
    if (use !== 'output') this.note({ ...reader, path, pattern, use: 'mention' });
    return undefined;
  }

  /** Notes the words of a shell command, and those of the scripts that it names. */
  addCommand(command: string, cwd: string, reader: Reader, env?: ReadonlyMap<string, string>, home = cwd): void {
    const places = new Set([cwd]);
    if (ASKS_GIT.test(command) && !/\b(clone|cd)\b/.test(command)) this.add('.', cwd, 'git', reader);
    for (const { text, role } of shellWords(command, env)) {
      // In a script, what comes before the first slash is most often its own directory, as in "$(dirname "$0")/lib.sh".
      const beside = home === cwd ? undefined : /^\0?(\/.+)/s.exec(text)?.[1];
      if (role === 'entered' && text.startsWith(UNKNOWN)) places.add(home);
      for (const place of [...places]) {
        const given = beside && !text.startsWith(this.dir) ? home + beside : text;
        const path = this.add(given, place, role === 'written' ? 'output' : 'mention', reader);
        if (path && role === 'entered' && isDirectory(path)) places.add(path);
        if (path && role === 'argument') this.addScript(path, place, reader, env);
      }
    }
  }

  /** The engine's functions, for an expression that `reader` holds. */
  functions(cwd: string, reader: Reader): Scope['call'] {
    const call: Scope['call'] = (name, args) => {
      const [first = [], second = []] = args;
      if (name === 'fileset') return setOf(this.addFileSets(textsOf(first), textsOf(second), cwd, reader));
      if (!FILE_FUNCTION.test(name)) return callFunction(name, args, cwd);
      return textsOf(first).flatMap((text) => {
        const path = this.add(text, cwd, 'function', reader);
        if (path && name === 'templatefile')
          return this.render(path, { call, lookUp: (key) => membersOf(second, [key]) });
        return [(path && name === 'file' && this.textIn(path)) || UNKNOWN];
      });
    };
    return call;
  }

  private addFileSets(bases: string[], patterns: string[], cwd: string, reader: Reader): string[] {
    return bases.flatMap((base) =>
      patterns.flatMap((given) => {
        if (base.includes(UNKNOWN)) return [this.add(`${base}/${UNKNOWN}`, cwd, 'function', reader) ?? UNKNOWN];
        const [, fixed = '', rest = ''] = /^([^*?[{\\\0]*\/)?(.*)$/s.exec(given) ?? [];
        const [from, pattern] = [resolve(cwd, base, `./${fixed}`), rest.replace(/\*?\0+\*?/g, '*') || '*'];
        const path = relative(this.dir, from) || '.';
        if (path.split('/')[0] === '..') return [UNKNOWN];
        this.note({ ...reader, path, pattern, use: rest.includes(UNKNOWN) ? 'mention' : 'function' });
        return filesMatching(from, pattern).map((name) => join(fixed, name));
      }),
    );
  }

  private render(path: string, scope: Scope): Value {
    if (this.rendering.has(path)) return [UNKNOWN];
    this.rendering.add(path);
    const value = orUnknown(() => evaluateTemplate(this.textIn(path) ?? UNKNOWN, scope));
    this.rendering.delete(path);
    return value;
  }

  private addScript(path: string, cwd: string, reader: Reader, env: ReadonlyMap<string, string> | undefined): void {
    const key = JSON.stringify([path, cwd, reader]);
    if (this.followed.has(key)) return;
    this.followed.add(key);
    // We read no language but the shell's. A program in another is likely to import the files beside it.
    const extension = /\.(py|rb|pl|[cm]?js|ps1)$/.exec(path)?.[0];
    if (extension && statOf(path)) this.add(`./${UNKNOWN}${extension}`, dirname(path), 'mention', reader);
    const text = this.textIn(path);
    if (text && (/^#!.*sh\b/.test(text) || /\.(ba)?sh$/.test(path))) {
      this.addCommand(text, cwd, reader, env, `${dirname(path)}/`);
    }
  }

  /** Large files, and all after a great many, are not looked into. That bounds our memory. */
  private textIn(path: string): string | undefined {
    const stats = statOf(path);
    if (!this.texts.has(path) && stats?.isFile() && stats.size <= Math.min(LARGEST_TEXT, this.room)) {
      this.room -= stats.size;
      this.texts.set(path, new TextDecoder().decode(readLimited(path, path)));
    }
    return this.texts.get(path);
  }

  private note(named: NamedPath): string {
    this.found.set(JSON.stringify(named), named);
    return join(this.dir, named.path);
  }
}
