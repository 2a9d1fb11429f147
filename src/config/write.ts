import type { Attribute, Block, Origin } from './scanner.ts';

/** A string literal whose content stays text, whatever it holds. */
export function hclString(text: string): string {
  return `"${escapeQuoted(text).replace(/[$%]+(?=\{)/g, unicodeEscapes)}"`;
}

/** Escapes the literal part of a quoted template. */
export function escapeQuoted(text: string): string {
  return text.replace(/["\\]/g, '\\$&').replace(/\p{Cc}/gu, unicodeEscapes);
}

// The usual escape, `$${`, fails after another `$`. Unicode escapes always work.
function unicodeEscapes(text: string): string {
  return [...text].map((character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`).join('');
}

export function block(
  type: string,
  labels: readonly string[],
  expressions: Record<string, string | undefined>,
  blocks: Block[] = [],
): Block {
  const attributes = new Map<string, Attribute>();
  for (const [name, text] of Object.entries(expressions)) {
    if (text !== undefined) attributes.set(name, { text, line: 0 });
  }
  return { type, labels, attributes, blocks };
}

/** Nothing is indented, because that would change the content of heredocs. */
export function writeBlock({ type, labels, attributes, blocks }: Block): string {
  const head = [type, ...labels.map(hclString)].join(' ');
  const lines = [...attributes].map(([name, { text }]) => `${name} = ${text}\n`);
  return `${head} {\n${lines.join('')}${blocks.map(writeBlock).join('')}}\n`;
}

/** For each line that `writeBlock` gives, where the user wrote it. What we have added counts as its block's first line. */
export function originsOfLines({ origin: own, attributes, blocks }: Block, outer?: Origin): (Origin | undefined)[] {
  const origin = own ?? outer;
  const lines = [...attributes.values()].flatMap(({ text, line }) =>
    text.split('\n').map((_, index) => (origin && line > 0 ? { file: origin.file, line: line + index } : origin)),
  );
  return [origin, ...lines, ...blocks.flatMap((inner) => originsOfLines(inner, origin)), origin];
}
