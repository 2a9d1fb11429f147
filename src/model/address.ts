import { Failure } from '../runtime/failure.ts';
import { jsonIn } from '../runtime/json.ts';

const NAME = String.raw`[\p{ID_Start}_][\p{ID_Continue}-]*`;
const KEY = String.raw`\[(?:\d+|"(?:[^"\\]|\\.)*")\]`;
const CODE_ESCAPE = String.raw`\\u[\da-fA-F]{4}|\\U00(?:0[\da-fA-F]|10)[\da-fA-F]{4}`;
/** A key that a user wrote may have only the escapes that HCL has. */
const HCL_KEY = String.raw`\[(?:\d+|"(?:[^"\\]|\\[nrt"\\]|${CODE_ESCAPE})*")\]`;
// These two are compiled where they are used, as that takes a millisecond and most steps need neither.
const SEGMENT = String.raw`(${NAME}|\*)(${HCL_KEY}|\[\*\])?(?:\.(?!$)|$)`;
const ADDRESS = String.raw`^(?:module\.${NAME}(?:${HCL_KEY})?\.)*${NAME}\.${NAME}(?:${HCL_KEY})?$`;

// The engine also runs the expressions below, so they use only syntax that both JavaScript and RE2 have.
const ANY_NAME = String.raw`[^.\[]+`;
const ANY_KEY = `(?:${KEY})?`;
const ANY_MODULES = String.raw`(?:module\.${ANY_NAME}${ANY_KEY}\.)*`;

const KEYS = new RegExp(KEY, 'g');
const MODULES = new RegExp(`^${ANY_MODULES}`);
const ESCAPES = new RegExp(String.raw`${CODE_ESCAPE}|\\.|\$\$\{|%%\{`, 'g');
/** Compiled only for a key that is not plain ASCII. */
const UNPRINTABLE = String.raw`[^\p{L}\p{M}\p{N}\p{P}\p{S} ]`;

export interface Pattern {
  readonly text: string;
  /** Matches the addresses of instances, whichever characters of their keys are escaped. */
  readonly instances: RegExp;
  /** Matches addresses that have no keys, as the configuration knows them. */
  readonly resources: RegExp;
}

/** With `anyDepth`, a pattern that names no module matches inside every module too. */
export function parsePattern(text: string, { anyDepth = false } = {}): Pattern {
  const segments = [...text.matchAll(new RegExp(SEGMENT, 'guy'))];
  const names = segments.map(([, name = '']) => name);
  const keys = segments.map(([, , key]) => key);
  let modules = 0;
  while (names[modules] === 'module' && modules + 1 < names.length) modules += 2;
  const rest = names.slice(modules);
  const wholeModule = rest.length === 0 || rest.join() === '*';
  const oneType = rest.length === 2 || (rest.length === 3 && rest[2] === '*');
  const complete = segments.map(([segment]) => segment).join('') === text && text !== '';
  if (!complete || !(wholeModule || oneType) || keys.some((key, index) => key && index % 2 === 0)) {
    throw new Failure(
      `"${text}" is not an address pattern. Patterns read like aws_instance.web, aws_instance.web[1], ` +
        'aws_instance.web["a"], aws_instance.*, module.app or module.app["x"].aws_instance.web[*].',
    );
  }

  const expression = (wantedKeys: readonly (string | undefined)[]): RegExp => {
    const parts = names.slice(0, wholeModule ? modules : modules + 2).map((name, index) => {
      const key = wantedKeys[index];
      const keyPart = key === undefined || key === '[*]' ? ANY_KEY : spellingsOf(key);
      return (name === '*' ? ANY_NAME : name) + (index % 2 === 1 ? keyPart : '');
    });
    const before = anyDepth && modules === 0 ? ANY_MODULES : '';
    return new RegExp(`^${before}${[...parts, ...(wholeModule ? ['.+'] : [])].join('\\.')}$`);
  };
  return { text, instances: expression(keys), resources: expression([]) };
}

export function isInstanceAddress(text: string): boolean {
  return new RegExp(ADDRESS, 'u').test(text);
}

/** `module.app["x"].aws_instance.web[0]` gives `module.app.aws_instance.web`. */
export function withoutKeys(address: string): string {
  return address.replace(KEYS, '');
}

/** `module.app["x"].aws_instance.web[0]` gives `module.app["x"]` and `aws_instance.web[0]`. The root module is empty. */
export function splitAddress(address: string): { module: string; resource: string } {
  const prefix = MODULES.exec(address)?.[0] ?? '';
  return { module: prefix.slice(0, -1), resource: address.slice(prefix.length) };
}

/** Gives an instance another type and name, and keeps its module and key. */
export function withResource(address: string, resource: string): string {
  const parts = new RegExp(String.raw`^(${ANY_MODULES})${ANY_NAME}\.${ANY_NAME}`);
  return address.replace(parts, (_, modules: string) => modules + resource);
}

/**
 * The one spelling of an address, so that two are equal if their keys have equal values. It is the engine's own, except
 * for characters that are newer than the engine's Unicode tables. So the engine's addresses must pass through here too.
 */
export function normalAddress(address: string): string {
  return address.replace(KEYS, (key) => formatKey(valueOfKey(key)));
}

/** The same for an address that a person wrote, which may have spaces outside its keys, or `resource.` before its type. */
export function compactAddress(text: string): string {
  const { module, resource } = splitAddress(text.replace(/("(?:[^"\\]|\\.)*")|\s+/g, '$1'));
  const plain = resource.replace(/^resource\.(?=[^.[]+\.)/, '');
  return normalAddress(module ? `${module}.${plain}` : plain);
}

/** Whether an address is `outer`, or one of its instances, or lies in that module. */
export function isWithin(address: string, outer: string): boolean {
  return address === outer || address.startsWith(`${outer}.`) || address.startsWith(`${outer}[`);
}

/** A key as the engine prints it. */
export function formatKey(key: string | number | undefined): string {
  if (key === undefined) return '';
  if (typeof key === 'number') return `[${key}]`;
  const text = withShortEscapes(key);
  return `["${/^[ -~]*$/.test(text) ? text : text.replace(new RegExp(UNPRINTABLE, 'gu'), codeEscape)}"]`;
}

/** The value of a key that stands in its brackets. The engine composes accents in every string. */
function valueOfKey(key: string): string | number {
  if (key[1] !== '"') return Number(key.slice(1, -1));
  return key.slice(2, -2).replace(ESCAPES, unescaped).normalize('NFC');
}

function unescaped(sequence: string): string {
  if (sequence.endsWith('{')) return sequence.slice(1);
  if (sequence.length > 2) return String.fromCodePoint(Number.parseInt(sequence.slice(2), 16));
  return String(jsonIn(`"${sequence}"`) ?? sequence);
}

function withShortEscapes(text: string): string {
  return text
    .replace(/["\\\n\r\t]/g, (character) => JSON.stringify(character).slice(1, -1))
    .replace(/[$%](?=\{)/g, '$&$&');
}

function codeEscape(character: string): string {
  const digits = (character.codePointAt(0) ?? 0).toString(16);
  return digits.length > 4 ? `\\U${digits.padStart(8, '0')}` : `\\u${digits.padStart(4, '0')}`;
}

/** An expression for a key's value, as any engine prints it, and as `jsonencode` does in a wait for cloud-init. */
function spellingsOf(key: string): string {
  const value = valueOfKey(key);
  if (typeof value === 'number') return literal(formatKey(value));
  const text = literal(withShortEscapes(value)).replace(/[^ -~]|[<>&]/gu, (character) => {
    const spellings = new Set([character, codeEscape(character), JSON.stringify(character).slice(1, -1)]);
    // These two are always escaped. JavaScript would write them into the expression in a way that RE2 cannot read.
    if ('\u2028\u2029'.includes(character)) spellings.delete(character);
    return `(?:${[...spellings].map(literal).join('|')})`;
  });
  return String.raw`\["${text}"\]`;
}

function literal(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}

export function addressesOf(items: readonly { readonly address: string }[] = []): string[] {
  return items.map(({ address }) => address);
}
