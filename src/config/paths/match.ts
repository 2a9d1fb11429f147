// Finds the files that some words could mean, by following those words through the directories.
import { dirname, join, relative, resolve } from 'node:path';
import { namesIn, statOf } from '../../runtime/files.ts';
import { getOrAdd, groupBy } from '../../runtime/maps.ts';
import { UNKNOWN } from '../expression-parts.ts';

/** The words that one path, or one command, may be put together from. */
export interface Clues {
  readonly words: ReadonlySet<string>;
  /** The directories that a relative path starts from. */
  readonly starts: readonly string[];
  /**
   * - `whole`: each word is a path by itself.
   * - `command`: a word may also start where another ends, as after `cd`.
   * - `joined`: words may be glued together at any point.
   * - `altered`: they may also have been cut or rewritten.
   */
  readonly form: 'whole' | 'command' | 'joined' | 'altered';
}

/** All paths are absolute. */
export interface Matches {
  readonly files: Set<string>;
  /** Those in which a word ends. */
  readonly directories: Set<string>;
  /** Those in which a path goes on in a way that we cannot tell. */
  readonly open: Set<string>;
}

interface Route {
  readonly steps: readonly string[];
  /** `unknown` may well be somewhere else, so from there only exact matches count. */
  readonly from: 'top' | 'any directory' | 'unknown';
}

const WILD = /[\0*?]/;
const ONLY_WILD = /^[\0*?]+$/;

export class InputTree {
  private readonly listings = new Map<string, ReadonlySet<string>>();
  private readonly kinds = new Map<string, 'files' | 'directories' | 'nothing'>();

  /** `top` is the put's directory, and `root` the root module. Paths outside `top` belong to the image. */
  constructor(
    readonly top: string,
    private readonly root: string,
  ) {}

  holds(path: string): boolean {
    return path === this.top || path.startsWith(`${this.top}/`);
  }

  /** Nearly every path leads through these directories, so that tells nothing about what else lies in them. */
  leadsToRoot(dir: string): boolean {
    return `${this.root}/`.startsWith(`${dir}/`);
  }

  kindOf(path: string): 'files' | 'directories' | 'nothing' {
    return getOrAdd(this.kinds, path, () => {
      const stats = this.holds(path) && statOf(path);
      return stats ? (stats.isDirectory() ? 'directories' : 'files') : 'nothing';
    });
  }

  namesIn(dir: string): ReadonlySet<string> {
    return getOrAdd(this.listings, dir, () => new Set([...namesIn(dir), ...(dir === this.top ? [] : ['..'])]));
  }
}

export function matchesOf(clues: Clues, inputs: InputTree): Matches {
  const { words, starts, form } = clues;
  const walk = new Walk(clues, inputs);
  if (form === 'whole') {
    for (const start of starts) for (const word of words) walk.arrive(resolve(start, word));
    return walk.found;
  }
  const routes = [...words].flatMap((word) => routesOf(word, inputs));
  for (const route of routes.filter(({ from }) => from === 'top')) walk.follow(inputs.top, route);
  // Each directory that is reached can be the start of another word. One `cd ..` must not climb on for ever, though.
  const climbs = ({ steps }: Route): boolean => form === 'command' && steps.every((step) => /^\.{0,2}$/.test(step));
  // Most routes start with a plain name, and lead on only from a directory that has it.
  const byName = groupBy(
    routes.filter(({ from }) => from !== 'top'),
    ({ steps: [first = ''] }) => (first === '.' || WILD.test(first) ? '' : first),
  );
  for (const base of walk.bases) {
    for (const route of ['', ...inputs.namesIn(base)].flatMap((name) => byName.get(name) ?? [])) {
      if (starts.includes(base) || !climbs(route)) walk.follow(base, route);
    }
  }
  if (form === 'altered') {
    for (const dir of [...walk.found.files].map(dirname)) if (!inputs.leadsToRoot(dir)) walk.found.open.add(dir);
  }
  return walk.found;
}

/** A word, and each part of it that comes after something unknown. */
function routesOf(word: string, inputs: InputTree): Route[] {
  const absolute = inputs.holds(word);
  const steps = (absolute ? relative(inputs.top, word) : word).split('/');
  const routes: Route[] = [{ steps, from: absolute ? 'top' : /^[\0/]/.test(word) ? 'unknown' : 'any directory' }];
  for (const [index, step] of steps.entries()) {
    if (step.includes(UNKNOWN)) routes.push({ steps: steps.slice(index + 1), from: 'unknown' });
  }
  return routes.filter((route) => route.from === 'top' || route.steps.some(Boolean));
}

class Walk {
  readonly found: Matches = { files: new Set(), directories: new Set(), open: new Set() };
  readonly bases: Set<string>;
  private readonly known: ReadonlySet<string>;
  /** Many routes meet, as `../x` does from all the directories beside `x`. Each is followed from there only once. */
  private readonly followed = new Map<Route, Set<string>>();
  private readonly expressions = new Map<string, RegExp>();

  constructor(
    private readonly clues: Clues,
    private readonly inputs: InputTree,
  ) {
    this.bases = new Set(clues.starts);
    this.known = new Set([...clues.words].map((word) => word.toLowerCase()));
  }

  follow(dir: string, route: Route, index = 0): void {
    const places = getOrAdd(this.followed, route, () => new Set());
    if (places.has(`${index} ${dir}`)) return;
    places.add(`${index} ${dir}`);
    const step = route.steps[index];
    if (step === undefined) this.arrive(dir);
    else if (step === '' || step === '.') this.follow(dir, route, index + 1);
    else if (this.inputs.namesIn(dir).has(step)) this.follow(join(dir, step), route, index + 1);
    else if (WILD.test(step)) this.guess(dir, route, index);
    // A name that is not there may be the start of one, as in "scripts/step-".
    else if (index > 0 && this.clues.form !== 'command') {
      this.guess(dir, { ...route, steps: route.steps.with(index, step + UNKNOWN) }, index);
    }
  }

  arrive(path: string): void {
    const kind = this.inputs.kindOf(path);
    if (kind !== 'nothing') this.found[kind].add(path);
    if (kind === 'directories') this.bases.add(path);
  }

  /** Follows the names whose unknown parts are among the words. If there are none, it follows all that fit. */
  private guess(dir: string, route: Route, index: number): void {
    const pattern = route.steps[index] ?? '';
    const expression = getOrAdd(this.expressions, pattern, () => {
      const literal = pattern.replace(/[\\^$.+()[\]{}|]/g, '\\$&').replaceAll('?', '.');
      return new RegExp(`^${literal.replace(/[\0*]+/g, '(.*)')}$`, 's');
    });
    const fitting = [...this.inputs.namesIn(dir)].filter((name) => !/^\.(\.|git)$/.test(name) && expression.test(name));
    const isKnown = (part: string): boolean => part === '' || this.known.has(part.toLowerCase());
    const exact = fitting.filter((name) => expression.exec(name)?.slice(1).every(isKnown));

    const onTheWay = this.inputs.leadsToRoot(dir);
    const saysNothing = route.steps.slice(index).every((step) => step === '' || ONLY_WILD.test(step));
    const onlyExact =
      route.from === 'unknown' || (onTheWay && saysNothing) || (exact.length > 0 && !pattern.includes('*'));
    for (const name of onlyExact ? exact : fitting) this.follow(join(dir, name), route, index + 1);

    if (index === 0 || route.from === 'unknown' || this.inputs.kindOf(dir) !== 'directories') return;
    this.bases.add(dir);
    if (!onTheWay || (saysNothing && exact.length === 0)) this.found.open.add(dir);
  }
}
