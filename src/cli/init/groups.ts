import { groupBy } from '../../runtime/maps.ts';
import { Names, nameOf } from './names.ts';
import type { Named } from './sources.ts';

/** As many stacks as Concourse's page shows legibly. */
const MOST = 10;
/** A directory with fewer stacks shares a group with its neighbours. */
const FEWEST = 3;

export interface Group {
  readonly name: string;
  readonly stacks: readonly Named[];
}

/** Groups by directory. A small pipeline has none. */
export function groupsOf(stacks: readonly Named[]): Group[] {
  const names = new Names();
  return stacks.length > MOST ? split(stacks, 0).map((group) => ({ ...group, name: names.take(group.name) })) : [];
}

/** The paths of `stacks` begin with the same `depth` directories. */
function split(stacks: readonly Named[], depth: number): Group[] {
  const shared = stacks[0]?.path.split('/').slice(0, depth).join('/');
  if (stacks.length <= MOST && shared) return [{ name: nameOf(shared), stacks }];
  const directories = [...groupBy(stacks, ({ path }) => path.split('/')[depth] ?? '').values()];
  const loose = directories.filter(({ length }) => length < FEWEST).flat();
  const chunks = Array.from({ length: Math.ceil(loose.length / MOST) }, (_, n) =>
    loose.slice(n * MOST, (n + 1) * MOST),
  );
  const name = shared ? nameOf(shared) : 'stacks';
  return [
    ...directories.filter(({ length }) => length >= FEWEST).flatMap((inner) => split(inner, depth + 1)),
    ...chunks.map((chunk, n) => ({ name: chunks.length > 1 ? `${name}-${n + 1}` : name, stacks: chunk })),
  ];
}
