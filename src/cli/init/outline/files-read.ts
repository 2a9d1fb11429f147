import { readFileSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { UNKNOWN } from '../../../config/expression-parts.ts';
import { filesMatching, splitPattern } from '../../../config/glob.ts';
import { statOf } from '../../../runtime/files.ts';
import { MIB } from '../../../runtime/limits.ts';
import { type Bindings, evaluateTemplate, membersOf, orUnknown, textsOf, type Value } from './expression.ts';
import { callFunction, setOf } from './functions.ts';

const FILE_FUNCTION = /^(templatefile|file(exists|base64|md5|sha1|(base64)?sha(256|512))?)$/;

/** The engine's functions for one root module. It notes what they read within the repository. */
export class FilesRead {
  readonly paths = new Set<string>();
  private readonly rendering = new Set<string>();

  constructor(
    private readonly repository: string,
    private readonly root: string,
  ) {}

  readonly call: Bindings['call'] = (name, args) => {
    const [first = [], second = []] = args;
    if (name === 'fileset') {
      return setOf(textsOf(first).flatMap((base) => textsOf(second).flatMap((glob) => this.fileSet(base, glob))));
    }
    if (!FILE_FUNCTION.test(name)) return callFunction(name, args, this.root);
    return textsOf(first).flatMap((text) => {
      const path = this.note(text);
      if (path && name === 'templatefile') return this.render(path, second);
      return [path && name === 'file' ? textIn(path) : UNKNOWN];
    });
  };

  /** Gives the absolute path, if it is known and lies in the repository. */
  private note(text: string): string | undefined {
    const path = relative(this.repository, resolve(this.root, text)) || '.';
    if (text === '' || text.includes(UNKNOWN) || path.split('/')[0] === '..') return undefined;
    this.paths.add(path);
    return join(this.repository, path);
  }

  private fileSet(base: string, pattern: string): string[] {
    const { fixed, rest } = splitPattern(pattern);
    const from = !pattern.includes(UNKNOWN) && this.note(join(base, fixed));
    return from ? filesMatching(from, rest).map((name) => join(fixed, name)) : [UNKNOWN];
  }

  private render(path: string, variables: Value): Value {
    if (this.rendering.has(path)) return [UNKNOWN];
    this.rendering.add(path);
    const bindings: Bindings = { call: this.call, lookUp: (key) => membersOf(variables, [key]) };
    const value = orUnknown(() => evaluateTemplate(textIn(path), bindings));
    this.rendering.delete(path);
    return value;
  }
}

function textIn(path: string): string {
  const stats = statOf(path);
  return stats?.isFile() && stats.size <= MIB ? readFileSync(path, 'utf8') : UNKNOWN;
}
