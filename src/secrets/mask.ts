// The secrets that this step knows, and the masking that all text passes through before it leaves the process.

import { jsonIn, leavesOf, mapLeaves } from '../runtime/json.ts';

import { COLOURS, decode, escapeControls, QUOTING, spansBeforeDecoding } from './escapes.ts';
import { KnownNames } from './names.ts';
import { SHORTEST_SECRET, type Span, TextSet } from './text-set.ts';
import { WrappedPhrases } from './wrapped.ts';

export const MASK = '<sensitive>';

/** A value inside JSON inside a quoted command is escaped several times over. */
const DEEPEST_QUOTING = 4;
/** A string or a number where the engine prints a value: after `=`, `->` or `is`, or as an element of a list. */
const VALUE =
  /(?=["\d-])(?<=(?:=|->| is) |^\s{0,200}(?:[-+] )?)("(?:[^"\\]|\\.){0,4000}"|-?\d[\d.]*)(?=[,.]?$| ->| #)/g;
/** What comes before the text of a heredoc's line, or of a line that a provisioner or a task printed. */
const LINE_PREFIX = /^(?:\s*[-+] +|\S.{0,500}? \([\w-]+\): |\[[^\]]{0,300}\] )?\s*/;

const known = new Set<string>();
/** Masked wherever they appear. */
const anywhere = new TextSet();
/** Masked only as a whole value or a whole line. */
const wholeOnly = new Set<string>();
const ordinary = new Set<string>();
const wrapped = new WrappedPhrases();
const names = new KnownNames();

/** Masks these values from now on. The engine can print a value line by line or field by field, so the parts count too. */
export function conceal(values: Iterable<string>): void {
  for (const value of values) {
    if (value.trim() === '' || known.has(value)) continue;
    known.add(value);
    // In an address, the engine doubles the sign of `${` and `%{`.
    for (const spelling of [value, value.replace(/[$%](?=\{)/g, '$&$&')]) {
      (value.length >= SHORTEST_SECRET ? anywhere : wholeOnly).add(spelling);
    }
    if (!/[\r\n]/.test(value)) wrapped.add(value);
    conceal(partsOf(value));
  }
}

/** Names addresses and attributes that stay readable. See `KnownNames`. */
export function keepReadable(read: () => Iterable<string>): void {
  names.add(read);
}

/** For a word that is public anyway, such as the environment's name. If a secret equals it, only whole values are masked. */
export function treatAsOrdinary(word: string): void {
  ordinary.add(word);
}

/** Text as people may see it: with secrets masked, and control characters spelt out. */
export function mask(text: string): string {
  if (known.size === 0) return escapeControls(text);
  return escapeControls(text.includes('\n') ? text.split('\n').map(maskLine).join('\n') : maskLine(text));
}

/** Masks the strings, numbers and keys of a JSON value. */
export function maskValue(value: unknown): unknown {
  return mapLeaves(value, maskLeaf, mask);
}

function maskLeaf(value: unknown): unknown {
  const [text] = leavesOf(value);
  if (text === undefined) return value;
  const masked = known.has(text) && !ordinary.has(text) ? MASK : mask(text);
  return masked === text ? value : masked;
}

/** The known secrets that a value holds. */
export function secretsWithin(value: unknown): string[] {
  const within = (text: string): string[] =>
    known.has(text) ? [text] : anywhere.find(text).map((span) => text.slice(...span));
  return [...new Set(leavesOf(value).flatMap(within))].filter((secret) => !ordinary.has(secret));
}

function partsOf(value: string): string[] {
  const lines = value.split(/[\r\n]/).map((line) => line.trim());
  // The engine normalises Unicode. A line of only punctuation, such as `}`, is no secret by itself.
  const spellings = [
    value.normalize('NFC'),
    decode(value, COLOURS),
    ...lines.filter((line) => /[\p{L}\d]/u.test(line)),
  ];
  const json = /^\s*[{["]/.test(value) ? jsonIn(value) : undefined;
  // A field's name is masked only if it looks generated. Others are words that any plan has.
  const keys = json === undefined ? [] : [...value.matchAll(/"([\w-]{12,200})"\s*:/g)].map(([, key = '']) => key);
  return [...spellings, ...leavesOf(json), ...keys.filter((key) => /\d/.test(key))];
}

function maskLine(line: string): string {
  const plain = decode(line, COLOURS);
  const spans = [...wholeValuesIn(plain), ...secretsIn(plain, 0), ...wrapped.find(plain)];
  if (spans.length === 0) return line;
  let [masked, done] = ['', 0];
  for (const [start, end] of spansBeforeDecoding(line, COLOURS, spans).sort(([a], [b]) => a - b)) {
    if (start >= done) masked += line.slice(done, start) + MASK;
    done = Math.max(done, end);
  }
  return masked + line.slice(done);
}

function secretsIn(line: string, depth: number): Span[] {
  const spans = anywhere.find(line).filter((span) => !ordinary.has(line.slice(...span)) && !names.covers(line, span));
  const unquoted = depth < DEEPEST_QUOTING ? decode(line, QUOTING) : line;
  return unquoted === line ? spans : [...spans, ...spansBeforeDecoding(line, QUOTING, secretsIn(unquoted, depth + 1))];
}

function wholeValuesIn(line: string): Span[] {
  const spans: Span[] = [];
  for (const { 0: token, index } of line.matchAll(VALUE)) {
    const text = token.startsWith('"') ? decode(token.slice(1, -1), QUOTING) : token;
    if (known.has(text)) spans.push([index, index + token.length]);
  }
  if (wholeOnly.size === 0) return spans;
  const [start, end] = [LINE_PREFIX.exec(line)?.[0].length ?? 0, line.trimEnd().length];
  return wholeOnly.has(line.slice(start, end)) ? [...spans, [start, end]] : spans;
}
