// Names that mark a secret, and names that must stay readable even if a secret is spelt the same.
import type { Span } from './text-set.ts';

const SECRET_NAME = new RegExp(
  [
    'secret|passw(or)?d|passphrase|credential|apikey|webhook|conn(ection)?_?str',
    '(^|_)(pass|pw|creds|pat|dsn|sas|jwt)(_|$)|tokens?(_|$)|_pwd$|(^|_)auth(orization)?$',
    '_key(_(data|pem|json|base64|b64))?$|private_?key',
  ].join('|'),
);
/** Names that have such a word, but are about a secret or about another kind of key. */
const HARMLESS_NAME = new RegExp(
  [
    '_(file|path|dir|id|name|arn|ref|type|length|ttl|days|version|prefix|policy|region|user|username|endpoint|enabled)s?$',
    '(?<!webhook)_ur[il]$',
    '(^|_)(public|partition|sort|hash|range|tag|object|state|cache|kms|s3|host)_key$',
  ].join('|'),
);

/** Whether a variable's name, such as `GITHUB_TOKEN`, `PGPASSWORD` or `apiKey`, says that its value is a secret. */
export function marksSecret(name: string): boolean {
  const words = name
    .replace(/([a-z\d])([A-Z])/g, '$1_$2')
    .replace(/[-.]/g, '_')
    .toLowerCase();
  return words.startsWith('tf_token_') || (SECRET_NAME.test(words) && !HARMLESS_NAME.test(words));
}

/** The names in the configuration and the state. Masking one would garble an address, and give the secret away. */
export class KnownNames {
  /** Neighbouring names of an address, such as `module.app` and `aws_instance.web`, and attributes, such as `size =`. */
  private readonly pairs = new Set<string>();
  private readonly unread: (() => Iterable<string>)[] = [];

  /** `read` is called only if a secret turns up in a place that could be a name. */
  add(read: () => Iterable<string>): void {
    this.unread.push(read);
  }

  covers(line: string, [start, end]: Span): boolean {
    const before = line.slice(Math.max(0, start - 300), start);
    const after = line.slice(end, end + 300);
    // An instance's key is a value, which can come from a secret. Only one that is a short, plain word counts as a name.
    const isKey = before.endsWith('["') && after.startsWith('"]') && /^[a-z]{1,12}$/.test(line.slice(start, end));
    const [, left, head = ''] =
      /(?:(?<![\w-])([\w-]+)(?:\.|" "))?(?<![\w-])([\w-]*)$/.exec(isKey ? before.slice(0, -2) : before) ?? [];
    const [, tail = '', right, assigned] = /^([\w-]*)(?:(?:\.|" ")([\w-]+)|( += ))?/.exec(after) ?? [];
    const name = isKey ? head : head + line.slice(start, end) + tail;
    const isAttribute = assigned && /^\s*([-+~] )?[\w-]*$/.test(before);
    const candidates = [left && `${left}.${name}`, right && `${name}.${right}`, isAttribute && `${name} =`];
    return candidates.some((pair) => pair && this.read().has(pair));
  }

  private read(): Set<string> {
    for (const address of this.unread.splice(0).flatMap((read) => [...read()])) {
      const names = address.replace(/\[(\d+|"([^"\\]|\\.)*")\]/g, '').split('.');
      for (const [index, name] of names.entries()) this.pairs.add(index > 0 ? `${names[index - 1]}.${name}` : name);
    }
    return this.pairs;
  }
}
