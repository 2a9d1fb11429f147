// Works out which strings an expression may give, for `init`, which has no engine to ask. Both branches of a condition
// count, and whatever it cannot tell is UNKNOWN. No put uses this.
import { Cursor } from '../../../config/cursor.ts';
import { UNKNOWN } from '../../../config/expression-parts.ts';
import { type Fields, isMap } from '../../../runtime/json.ts';

/** A list, a set or a map. */
export interface Collection {
  keys(): Iterable<string>;
  get(key: string): Value | undefined;
}

/** Each value that an expression may have. */
export type Value = readonly (string | Collection)[];

export interface Bindings {
  lookUp(name: string): Value;
  call(name: string, args: readonly Value[]): Value;
}

const MOST_CHARACTERS = 2 ** 22;
const BLANK = /(?:\s+|\/\*.*?\*\/|(?:#|\/\/)[^\n]*)*/sy;
const NAME = /[\p{ID_Start}_](?:[\p{ID_Continue}-]|::)*/uy;
const NUMBER = /\d+(?:\.\d+)?(?:e[-+]?\d+)?/iy;
const OPERATOR = /[=!<>]=|&&|\|\||[-+*/%<>]/y;
const FOR = /for\s+([^\s,]+)(?:\s*,\s*(\S+))?\s+in\b/y;
const HEREDOC = /<<-?([\p{ID_Continue}-]+)\r?\n(.*?)^[ \t]*\1[ \t]*\r?$/msuy;
const ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t' };

export function evaluate(expression: string, bindings: Bindings): Value {
  return new Evaluator(expression, bindings).expression();
}

/** For the content of a template file or a heredoc. */
export function evaluateTemplate(text: string, bindings: Bindings): Value {
  return new Evaluator(text, bindings).template(false);
}

/** The engine is the judge of syntax. What we cannot read, such as a template that is never rendered, is UNKNOWN. */
export function orUnknown(read: () => Value): Value {
  try {
    return read();
  } catch {
    return [UNKNOWN];
  }
}

export function fromJson(data: unknown): Value {
  if (data === null || data === undefined) return [];
  if (!isMap(data) && !Array.isArray(data)) return [String(data)];
  const items = data as Fields;
  return [
    { keys: () => Object.keys(items), get: (key) => (Object.hasOwn(items, key) ? fromJson(items[key]) : undefined) },
  ];
}

export function textsOf(value: Value = []): string[] {
  return value.filter((each) => typeof each === 'string');
}

export function keysOf(value: Value): string[] {
  return value.flatMap((each) => (typeof each === 'string' ? [UNKNOWN] : [...each.keys()]));
}

/** The members at these keys. An unknown key may be any. */
export function membersOf(value: Value, keys: readonly string[] = [UNKNOWN]): Value {
  const any = keys.some((key) => key.includes(UNKNOWN));
  const found = new Set<Value | undefined>();
  for (const each of value) {
    if (typeof each === 'string') found.add(undefined);
    else for (const key of any ? each.keys() : keys) found.add(each.get(key));
  }
  return [...new Set([...found].flatMap((member) => member ?? [UNKNOWN]))];
}

export function listOf(items: readonly Value[]): Value {
  return [new Map(items.map((item, index) => [String(index), item]))];
}

/** Every way of putting the parts together. A part that would make too many counts as unknown. */
export function concatenate(parts: readonly Value[]): string[] {
  const size = (texts: string[]): number => texts.reduce((sum, { length }) => sum + length + 16, 0);
  return parts.reduce<string[]>(
    (heads, part) => {
      const tails = [...new Set(textsOf(part))];
      const fits = tails.length > 0 && size(heads) * tails.length + size(tails) * heads.length < MOST_CHARACTERS;
      return heads.flatMap((head) => (fits ? tails : [UNKNOWN]).map((tail) => head + tail));
    },
    [''],
  );
}

export function withNames(bindings: Bindings, names: Readonly<Record<string, Value>>): Bindings {
  return {
    call: bindings.call,
    lookUp: (name) => (Object.hasOwn(names, name) && names[name]) || bindings.lookUp(name),
  };
}

/** Evaluates while it reads. The body of a `for` is read once, with its names standing for all members at once. */
class Evaluator extends Cursor {
  constructor(
    text: string,
    private bindings: Bindings,
  ) {
    super(text);
  }

  expression(): Value {
    let value = this.operand();
    while (this.token(OPERATOR)) {
      this.operand();
      value = [UNKNOWN];
    }
    if (!this.token(/\?/y)) return value;
    const first = this.expression();
    this.token(/:/y);
    return [...new Set([...first, ...this.expression()])];
  }

  template(quoted: boolean): Value {
    const outer = this.bindings;
    const parts: Value[] = [];
    while (this.at < this.text.length && !(quoted && this.take(/"/y))) {
      const opener = this.take(/([$%])\{~?/y)?.[1];
      if (!opener) parts.push([this.literal(quoted)]);
      else {
        parts.push(opener === '$' ? this.expression() : this.directive());
        this.token(/~?\}/y);
      }
    }
    this.bindings = outer;
    return concatenate(parts);
  }

  private literal(quoted: boolean): string {
    const escaped = quoted && this.take(/\\(?:u(\w{4})|U(\w{8})|(.))/y);
    if (!escaped) return this.take(/\$(\$\{)|%(%\{)/y)?.[0].slice(1) ?? this.take(/[^"\\$%]+|./sy)?.[0] ?? '';
    const [, short, long, character] = escaped;
    return character ? (ESCAPES[character] ?? character) : String.fromCodePoint(Number(`0x${short ?? long}`));
  }

  private directive(): Value {
    if (!this.loop() && this.token(NAME)?.[0] === 'if') this.expression();
    return [' '];
  }

  /** Reads the head of a `for`, and brings its names into scope. */
  private loop(): boolean {
    const [, first, second] = this.token(FOR) ?? [];
    if (!first) return false;
    const over = this.expression();
    const names = second ? { [first]: keysOf(over), [second]: membersOf(over) } : { [first]: membersOf(over) };
    this.bindings = withNames(this.bindings, names);
    return true;
  }

  private operand(): Value {
    while (this.token(/[!-]/y));
    let value = this.term();
    for (;;) {
      const name = this.token(/\.([\p{ID_Continue}-]+)/uy)?.[1];
      if (name) value = membersOf(value, [name]);
      else if (this.token(/\.\*|\[\s*\*\s*\]/y)) value = membersOf(value);
      else if (this.token(/\[/y)) value = membersOf(value, textsOf(this.items(/\]/y)[0]));
      else return value;
    }
  }

  private term(): Value {
    if (this.token(/"/y)) return this.template(true);
    if (this.token(/\(/y)) return this.items(/\)/y).flat();
    if (this.token(/\[/y)) return this.comprehension() ?? listOf(this.items(/\]/y));
    if (this.token(/\{/y)) return this.comprehension() ?? this.object();
    const heredoc = this.token(HEREDOC);
    if (heredoc) return evaluateTemplate(heredoc[2] ?? '', this.bindings);
    const number = this.token(NUMBER);
    if (number) return [number[0]];
    const name = this.token(NAME)?.[0];
    if (!name) throw new SyntaxError('A value is expected.');
    if (this.take(/[ \t]*\(/y)) return this.bindings.call(name, this.items(/\)/y));
    return name === 'null' ? [] : this.bindings.lookUp(name);
  }

  private items(closer: RegExp): Value[] {
    const items: Value[] = [];
    while (!this.token(closer)) {
      items.push(this.expression());
      this.token(/,|\.\.\./y);
    }
    return items;
  }

  private object(): Value {
    const members = new Map<string, Value>();
    while (!this.token(/\}/y)) {
      const bare = this.token(/([\p{ID_Continue}-]+)(?=\s*[=:])/uy)?.[1];
      const keys = bare ? [bare] : textsOf(this.expression());
      this.token(/[=:]/y);
      const value = this.expression();
      for (const key of keys) members.set(key, value);
      this.token(/,/y);
    }
    return [members];
  }

  private comprehension(): Value | undefined {
    const outer = this.bindings;
    if (!this.loop()) return undefined;
    this.token(/:/y);
    const first = this.expression();
    const keyed = this.token(/=>/y);
    const keys = keyed ? textsOf(first) : [UNKNOWN];
    const value = keyed ? this.expression() : first;
    this.token(/\.\.\./y);
    if (this.token(/if\b/y)) this.expression();
    this.token(/[\]}]/y);
    this.bindings = outer;
    return [{ keys: () => keys, get: () => value }];
  }

  private token(pattern: RegExp): RegExpExecArray | null {
    const start = this.at;
    this.take(BLANK);
    const match = this.take(pattern);
    if (!match) this.at = start;
    return match;
  }
}
