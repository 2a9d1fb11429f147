import { type Document, LineCounter, parseDocument, type ScalarTag, type Tags, visit } from 'yaml';
import { Failure } from '../runtime/failure.ts';
import { exactNumber } from '../runtime/json.ts';

const TAG = 'tag:yaml.org,2002:';

/** YAML 1.1 as the older resource read it, except that no number is rounded and a date stays text. */
const VALUES: ScalarTag[] = [
  scalar('bool', /^(y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/, () => true),
  scalar('bool', /^(n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/, () => false),
  scalar('int', /^[-+]?(0b[01_]+|0o?[0-7_]+|0x[\da-fA-F_]+|\d[\d_]*)$/, integer),
  scalar('float', /^[-+]?(\d[\d_]*(\.[\d_]*)?|\.\d[\d_]*)([eE][-+]?\d+)?$/, decimal),
];
const NULL = scalar('null', /^(~|null|Null|NULL|)$/, () => null);

/** An error gives the file and line, never the content, which may be a secret. */
export function readYaml(
  text: string,
  file: string,
  asWritten = false,
): { document: Document; lineOf: (offset: number) => number } {
  const lineCounter = new LineCounter();
  const customTags: Tags = [NULL, ...(asWritten ? [] : VALUES)];
  const options = { schema: 'failsafe', customTags, merge: true, uniqueKeys: false, prettyErrors: false, lineCounter };
  const document = parseDocument(text, { ...options, logLevel: 'error' });
  const lineOf = (offset: number): number => lineCounter.linePos(offset).line;
  const fail = (offset: number, code: string): never => {
    throw new Failure(`${file} does not parse at line ${lineOf(offset)}: ${code.toLowerCase().replaceAll('_', ' ')}.`);
  };
  for (const { pos, code } of document.errors) fail(pos[0], code);
  const anchors = new Set<string | undefined>();
  visit(document, {
    Value: (_, { anchor }) => void anchors.add(anchor),
    Alias: (_, { source, range }) => void (anchors.has(source) || fail(range?.[0] ?? 0, 'an alias has no anchor')),
    // Keys stay as written: `on` is not a boolean, and `007` is not a number.
    Scalar: (key, node) => {
      anchors.add(node.anchor);
      if (key === 'key' && node.source !== undefined && node.source !== '<<') node.value = node.source;
    },
  });
  return { document, lineOf };
}

export function parseYaml(text: string, file: string, asWritten = false): unknown {
  return contentOf(readYaml(text, file, asWritten).document, file);
}

export function contentOf(document: Document, file: string): unknown {
  try {
    return document.toJS({ maxAliasCount: 10_000 });
  } catch {
    throw new Failure(`${file} does not parse: its aliases expand too far, or a merge key is not given a map.`);
  }
}

function scalar(name: string, test: RegExp, resolve: (text: string) => unknown): ScalarTag {
  return { tag: TAG + name, default: true, test, resolve };
}

function integer(text: string): unknown {
  const digits = text.replace(/[-+_]/g, '').replace(/^0(?=[0-7]+$)/, '0o');
  return exactNumber(`${text.startsWith('-') ? '-' : ''}${BigInt(digits)}`);
}

function decimal(text: string): unknown {
  const json = text
    .replace(/^\+|_/g, '')
    .replace(/^(-?)0*(?=\d)/, '$1')
    .replace(/^(-?)\./, '$10.')
    .replace(/\.(?!\d)/, '');
  return exactNumber(json);
}
