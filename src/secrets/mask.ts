import { stripVTControlCharacters } from 'node:util';

export const MASK = '<sensitive>';
/** Masking a shorter secret wherever it appears would garble ordinary words. */
export const SHORTEST_SECRET = 6;

const ESC = '\u001b';
const COLOUR = `(?:${ESC}\\[[\\d;]*m)*`;
/** A string or number where the engine prints a value: after `=` or `->`, or as an element of a list. */
const VALUE = new RegExp(
  `((?:(?:=|->)${COLOUR} |^\\s*${COLOUR}(?:[-+]${COLOUR} )?)${COLOUR})("(?:[^"\\\\]|\\\\.)*"|-?\\d[\\d.]*)(?=${COLOUR}(?:,|$| ${COLOUR}(?:->|#)))`,
  'g',
);

let concealed: string[] = [];

/** Masks these values from now on: whole, line by line, and as the engine would quote them. */
export function conceal(values: readonly string[]): void {
  const spellings = values
    .flatMap((value) => [value, JSON.stringify(value).slice(1, -1), ...value.split('\n').map((line) => line.trim())])
    .filter((spelling) => spelling.length >= SHORTEST_SECRET);
  concealed = [...new Set([...concealed, ...spellings])].sort((a, b) => b.length - a.length);
}

export function mask(text: string): string {
  return concealed.reduce((rest, secret) => rest.replaceAll(secret, MASK), text);
}

/** Also masks these secrets where a plan prints them as whole values, as it does the old `output` of `terraform_data`. */
export function masker(secrets: readonly string[]): (line: string) => string {
  const values = new Set(secrets.filter((secret) => secret !== ''));
  const lines = secrets.filter((secret) => secret.includes('\n')).flatMap((secret) => secret.split('\n'));
  const heredocLines = new Set(lines.map((line) => line.trim()).filter(({ length }) => length >= SHORTEST_SECRET));
  return (line) => {
    if (values.size === 0) return mask(line);
    const content = heredocLines.size > 0 ? stripVTControlCharacters(line).trim() : '';
    const leaked = [content, content.replace(/^[-+] +/, '')].find((text) => heredocLines.has(text));
    if (leaked) return line.replace(leaked, MASK);
    return mask(line.replace(VALUE, (whole, before, token) => (values.has(unquoted(token)) ? before + MASK : whole)));
  };
}

export function unquoted(token: string): string {
  try {
    return token.startsWith('"') ? JSON.parse(token) : token;
  } catch {
    return token;
  }
}
