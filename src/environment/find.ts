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

export function matchesGlob(glob: string): (name: string) => boolean {
  const matches = picomatch(glob, { dot: true, nonegate: true });
  return (name) => matches(name);
}
