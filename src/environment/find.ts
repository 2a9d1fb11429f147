import { distance } from 'fastest-levenshtein';
import picomatch from 'picomatch';
import type { Backend } from '../backends/backend.ts';
import { journalledEnvironments } from '../history/history.ts';

export interface Names {
  /** Every name that has a workspace, a journal, or a state that has yet to be moved into the backend. */
  readonly all: ReadonlySet<string>;
  readonly journalled: ReadonlySet<string>;
}

export async function namesInUse({ states, store, elsewhere }: Backend): Promise<Names> {
  const workspaces = await states.workspaces();
  const [journalled, unmoved = []] = await Promise.all([journalledEnvironments(store), elsewhere?.workspaces()]);
  return { all: new Set([...workspaces, ...journalled, ...unmoved]), journalled: new Set(journalled) };
}

/** Those that hold the name, are part of it, or differ from it by a slip or two. The ones that hold it come first. */
export function namesLike(name: string, names: readonly string[]): string[] {
  const typed = name.toLowerCase();
  const edits = (other: string): number => {
    const text = other.toLowerCase();
    if (text.includes(typed)) return 0;
    return typed.includes(text) ? 1 : distance(typed, text);
  };
  return names.filter((other) => other !== 'default' && edits(other) <= 2).sort((a, b) => edits(a) - edits(b));
}

export function matchesGlob(glob: string): (name: string) => boolean {
  const matches = picomatch(glob, { dot: true, nonegate: true });
  return (name) => matches(name);
}
