import { Failure } from '../runtime/failure.ts';

const NAME = String.raw`[\p{ID_Start}_][\p{ID_Continue}-]*`;
const KEY = String.raw`\[(?:\d+|"(?:[^"\\]|\\.)*")\]`;
// These two are compiled where they are used, as that takes a millisecond and most steps need neither.
const SEGMENT = String.raw`(${NAME}|\*)(${KEY}|\[\*\])?(?:\.(?!$)|$)`;
const ADDRESS = String.raw`^(?:module\.${NAME}(?:${KEY})?\.)*${NAME}\.${NAME}(?:${KEY})?$`;

// The engine also runs the expressions below, so they use only syntax that both JavaScript and RE2 have.
const ANY_NAME = String.raw`[^.\[]+`;
const ANY_KEY = `(?:${KEY})?`;
const ANY_MODULES = String.raw`(?:module\.${ANY_NAME}${ANY_KEY}\.)*`;

const KEYS = new RegExp(KEY, 'g');
const MODULES = new RegExp(`^${ANY_MODULES}`);

export interface Pattern {
  readonly text: string;
  /** Matches the addresses of instances. */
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
      const keyPart = key === undefined || key === '[*]' ? ANY_KEY : literal(key);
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

/** A key as the engine prints it. */
export function formatKey(key: string | number | undefined): string {
  return key === undefined ? '' : `[${JSON.stringify(key).replace(/([$%])\{/g, '$1$1{')}]`;
}

function literal(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}

export function addressesOf(items: readonly { readonly address: string }[] = []): string[] {
  return items.map(({ address }) => address);
}
