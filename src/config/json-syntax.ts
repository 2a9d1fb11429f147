import { ParseFailure } from '../runtime/failure.ts';
import { assertJsonWithinLimits, isMap, jsonIn, repeatedKeyAt, toJson } from '../runtime/json.ts';
import { type Body, splitTemplate } from './scanner.ts';
import { escapeQuoted } from './write.ts';

/** JSON does not say which keys are blocks. These are the ones we read, each with its number of labels. */
const BLOCKS: Record<string, Record<string, number>> = {
  file: {
    resource: 2,
    data: 2,
    ephemeral: 2,
    action: 2,
    variable: 1,
    output: 1,
    module: 1,
    provider: 1,
    locals: 0,
    import: 0,
    moved: 0,
    removed: 0,
    terraform: 0,
    language: 0,
  },
  language: { compatible_with: 0 },
  resource: { provisioner: 1, connection: 0, lifecycle: 0 },
  provisioner: { connection: 0 },
  terraform: { encryption: 0, backend: 1, cloud: 0 },
  encryption: { state: 0 },
};

/** Reads a `.tf.json` file as if it had been written in the native syntax. */
export function scanJson(text: string, file: string): Body {
  assertJsonWithinLimits(text, file);
  const document = jsonIn(text);
  if (document === undefined) throw new ParseFailure(`${file} is not valid JSON.`);
  return bodyOf('file', repeatedKeyAt(text) === undefined ? document : jsonIn(withNumberedKeys(text)), file);
}

/** The engine reads each block of a key that comes twice, where a JSON parser keeps the last. `nameOf` undoes this. */
function withNumberedKeys(text: string): string {
  return text.replace(/("[^"\\]*(?:\\.[^"\\]*)*)"(\s*:)?/g, (string, start, colon, at) =>
    colon ? `${start}\\u0000${at}":` : string,
  );
}

function nameOf(key: string): string {
  return key.replace(/\0\d+$/, '');
}

function bodyOf(type: string, value: unknown, file: string): Body {
  const body: Body = { attributes: new Map(), blocks: [] };
  for (const [key, item] of entriesOf(value)) {
    const labelCount = BLOCKS[type]?.[key];
    if (typeof labelCount === 'number') {
      for (const [labels, inner] of labelled(item, labelCount)) {
        body.blocks.push({ type: key, labels, origin: { file, line: 0 }, ...bodyOf(key, inner, file) });
      }
    } else if (type !== 'file') {
      // Convert lazily: not every string in a `.tf.json` file is a template, and those may not parse as one.
      body.attributes.set(key, {
        line: 0,
        get text(): string {
          return expression(item, file);
        },
      });
    }
  }
  return body;
}

function labelled(value: unknown, count: number): [string[], unknown][] {
  if (count === 0) return [value].flat().map((inner) => [[], inner]);
  return entriesOf(value).flatMap(([label, item]) =>
    labelled(item, count - 1).map(([labels, inner]): [string[], unknown] => [[label, ...labels], inner]),
  );
}

function entriesOf(value: unknown): [string, unknown][] {
  const maps = [value].flat().filter(isMap);
  const entries = maps.flatMap((map) => Object.entries(map));
  return entries.map(([key, item]): [string, unknown] => [nameOf(key), item]).filter(([key]) => key !== '//');
}

function expression(value: unknown, file: string): string {
  if (typeof value === 'string') {
    const parts = splitTemplate(value, file).map((part, index) => (index % 2 === 0 ? escapeQuoted(part) : part));
    return `"${parts.join('')}"`;
  }
  if (Array.isArray(value)) return `[${value.map((item) => expression(item, file)).join(', ')}]`;
  if (!isMap(value)) return toJson(value);
  const pairs = Object.entries(value).map(
    ([key, item]) => `${expression(nameOf(key), file)} = ${expression(item, file)}`,
  );
  return `{${pairs.join(', ')}}`;
}
