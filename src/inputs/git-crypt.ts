// Finds the files that git-crypt encrypts. The git resource may have decrypted them, and may have removed `.git`.
import { dirname, join, relative } from 'node:path';
import picomatch from 'picomatch';
import { textIfAny } from '../runtime/files.ts';
import { getOrAdd } from '../runtime/maps.ts';
import { decode, QUOTING } from '../secrets/escapes.ts';

interface Rule {
  readonly matches: (path: string) => boolean;
  /** False if the line takes the filter off, or sets another. */
  readonly encrypts: boolean;
}

/** The rules that hold in a directory, the strongest last, and what each macro says about the filter. */
interface Attributes {
  readonly rules: readonly Rule[];
  readonly macros: ReadonlyMap<string, boolean | undefined>;
}

const GLOB = { dot: true, nobrace: true, noextglob: true, nonegate: true };

/** Tells whether `.gitattributes` gives a file the filter of git-crypt. Paths are relative to `dir`. */
export function gitCryptFiles(dir: string): (path: string) => boolean {
  const known = new Map<string, Attributes>([['.', { rules: [], macros: new Map() }]]);
  const attributesIn = (base: string): Attributes =>
    getOrAdd(known, base, () =>
      withFile(attributesIn(dirname(base)), base, textIfAny(join(dir, base, '.gitattributes'))),
    );
  return (path) => attributesIn(dirname(path)).rules.findLast(({ matches }) => matches(path))?.encrypts ?? false;
}

function withFile(outer: Attributes, base: string, text: string): Attributes {
  const lines = [...text.matchAll(/^[ \t\ufeff]*("(?:[^"\\\n]|\\.)*"|[^\s#]\S*)[ \t]+(.*)/gm)];
  const macros = new Map(outer.macros);
  const filterIn = (words: string): boolean | undefined =>
    words
      .split(/\s+/)
      .map((word) => (/^[-!]?filter(=|$)/.test(word) ? /^filter=git-crypt(-|$)/.test(word) : macros.get(word)))
      .findLast((encrypts) => encrypts !== undefined);
  for (const [, name = '', words = ''] of lines) {
    if (name.startsWith('[attr]')) macros.set(name.slice('[attr]'.length), filterIn(words));
  }
  const rules = lines.flatMap(([, pattern = '', words = '']): Rule[] => {
    const encrypts = filterIn(words);
    // git passes over a negated pattern, and a directory's pattern says nothing of the files in it.
    if (encrypts === undefined || /^(\[attr\]|!|""|"?\/"?$)|\/"?$/.test(pattern)) return [];
    const matches = picomatch(globOf(pattern), GLOB);
    return [{ encrypts, matches: (path) => matches(relative(base, path)) }];
  });
  return { rules: [...outer.rules, ...rules], macros };
}

function globOf(written: string): string {
  const pattern = written.startsWith('"') ? decode(written.slice(1, -1), QUOTING) : written;
  const glob = pattern.includes('/') ? pattern.replace(/^\//, '') : `**/${pattern}`;
  return glob.replace(/[()|+]/g, '\\$&').replaceAll('[!', '[^');
}
