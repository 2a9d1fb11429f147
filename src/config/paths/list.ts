// The paths that a search has found, and the small text files that it has looked into.
import { readFileSync } from 'node:fs';
import { dirname, extname, join, relative, resolve } from 'node:path';
import { statOf } from '../../runtime/files.ts';
import { MIB } from '../../runtime/limits.ts';
import { getOrAdd } from '../../runtime/maps.ts';
import { UNKNOWN } from '../expression-parts.ts';
import { type Clues, InputTree, type Matches, matchesOf } from './match.ts';
import type { NamedBy } from './sources.ts';
import { wordsIn, wordsRead, wordsWritten } from './words.ts';

export interface NamedPath extends NamedBy {
  /** Relative to the put's directory. */
  readonly path: string;
  /** What names it: a function of the engine, an attribute for paths, any other text, or a command that writes it. */
  readonly use: 'function' | 'attribute' | 'mention' | 'output';
  /** `named` is a file or a whole directory. A directory that is `open` may hold the file that is meant. */
  readonly match: 'named' | 'open' | 'absent';
}

interface Command extends Pick<Clues, 'form'> {
  /** All the text that can end up in it. */
  readonly texts: readonly string[];
  readonly cwd: string;
}

const ASKS_GIT = /\bgit +(rev-parse|rev-list|describe|log|show|diff|status|archive|ls-files)\b/;
const LARGEST_TEXT = MIB;

export class PathList {
  readonly paths = new Map<string, NamedPath>();
  readonly inputs: InputTree;
  private readonly texts = new Map<string, string>();
  private readonly words = new Map<string, string[]>();
  /** How much more text we look into. That bounds our memory. */
  private room = 32 * MIB;

  constructor(top: string, root: string) {
    this.inputs = new InputTree(top, root);
  }

  /** `path` is absolute. One outside the put's directory belongs to the image, and is left alone. */
  note(path: string, facts: Omit<NamedPath, 'path'>): void {
    if (!this.inputs.holds(path)) return;
    const named = { ...facts, path: relative(this.inputs.top, path) || '.' };
    this.paths.set(JSON.stringify(named), named);
  }

  add(clues: Clues, use: NamedPath['use'], by: NamedBy): Matches {
    const matches = matchesOf(clues, this.inputs);
    const words = [...clues.words];
    for (const file of matches.files) this.note(file, { ...by, use, match: 'named' });
    for (const dir of matches.open) this.note(dir, { ...by, use, match: 'open' });
    // A function reads no directory, and in "${local.base}/x" a directory is only the start of a path.
    const isStart = use === 'function' || words.some((word) => word.startsWith(`${UNKNOWN}/`));
    for (const dir of matches.directories) {
      if (!isStart) this.note(dir, { ...by, use, match: 'named' });
      else if (clues.form !== 'whole' && !this.inputs.leadsToRoot(dir)) this.note(dir, { ...by, use, match: 'open' });
    }
    this.noteAbsent(words, clues.starts[0] ?? '', { ...by, use });
    return matches;
  }

  /** Notes the words of a command, and those of the small text files that it names. */
  addCommand({ texts, cwd, form }: Command, by: NamedBy): void {
    const scripts = [...texts];
    const words = new Set(texts.flatMap(wordsRead));
    const starts = new Set([cwd]);
    const read = new Set<string>();
    for (let before = -1; words.size + starts.size > before; ) {
      before = words.size + starts.size;
      const { files } = this.add({ words, starts: [...starts], form }, 'mention', by);
      for (const file of [...files].filter((each) => !read.has(each))) {
        const text = this.textOf(file);
        const isShell = /^#!.*sh\b/.test(text) || /\.(ba)?sh$/.test(file);
        // In any other language, only what looks like a path counts. A program is likely to import the files beside it.
        const more = isShell
          ? wordsRead(text)
          : this.wordsIn(text).filter((word) => /^[^*]*\w[./]\w|^\.+\/+[.\w]/.test(word));
        if (/\.(py|rb|pl|[cm]?js|ps1)$/.test(file)) more.push(join(dirname(file), `*${extname(file)}`));
        for (const word of more) words.add(word);
        if (isShell) scripts.push(text);
        if (more.length > 0) starts.add(dirname(file));
        read.add(file);
      }
    }
    this.noteAbsent(scripts.flatMap(wordsWritten), cwd, { ...by, use: 'output' });
    if (scripts.some((text) => ASKS_GIT.test(text) && !/\b(clone|cd)\b/.test(text))) {
      const [input = ''] = relative(this.inputs.top, cwd).split('/');
      const git = join(this.inputs.top, input, '.git');
      if (statOf(git)) this.note(git, { ...by, use: 'mention', match: 'named' });
    }
  }

  /** Empty for a file that is large, or is no text. */
  textOf(file: string): string {
    return getOrAdd(this.texts, file, () => {
      const stats = statOf(file);
      if (!stats?.isFile() || stats.size > Math.min(LARGEST_TEXT, this.room)) return '';
      this.room -= stats.size;
      const text = readFileSync(file, 'utf8').replace(/^\ufeff/, '');
      return text.includes(UNKNOWN) ? '' : text;
    });
  }

  wordsIn(text: string): string[] {
    return getOrAdd(this.words, text, () => wordsIn(text));
  }

  /** Only a path that leaves its directory can lead to a place that is not stored. */
  private noteAbsent(words: readonly string[], cwd: string, facts: Omit<NamedPath, 'path' | 'match'>): void {
    for (const word of words.filter((each) => /^(\.\/)*\.\.\/\S+$/.test(each) || this.inputs.holds(each))) {
      const path = resolve(cwd, word);
      const isLiteral = !/[\0*?$%\s"';]/.test(word.replace(this.inputs.top, ''));
      if (isLiteral && (facts.use === 'output' || !statOf(path))) this.note(path, { ...facts, match: 'absent' });
    }
  }
}
