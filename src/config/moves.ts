// What `moved` and `removed` blocks say has become of an address.
import { compactAddress, isWithin, withoutKeys } from '../model/address.ts';
import type { EngineKind } from '../model/engine.ts';
import { addressIn, blocksOf, installedModules } from './modules.ts';

export interface Move {
  /** That of the module which has the block. Its addresses are relative to each instance of that module. */
  readonly prefix: string;
  readonly from: string;
  /** Absent for a `removed` block. */
  readonly to: string | undefined;
}

/** Needs the modules to be installed. */
export function readMoves(root: string, engine: EngineKind): Move[] {
  return installedModules(root, engine).flatMap(({ prefix, blocks }) =>
    [...blocksOf(blocks, 'moved'), ...blocksOf(blocks, 'removed')].map((block) => ({
      prefix,
      from: compactAddress(addressIn(block, 'from')),
      to: block.type === 'moved' ? compactAddress(addressIn(block, 'to')) : undefined,
    })),
  );
}

/** The address of an instance, and then each one that `moved` blocks give it in turn. */
export function addressesAfter(moves: readonly Move[], address: string): string[] {
  for (const move of moves) {
    const next = movedBy(move, address);
    if (!next) continue;
    const others = moves.filter((other) => other !== move);
    return [address, ...addressesAfter(others, next)];
  }
  return [address];
}

/** Whether a `moved` or `removed` block names an instance's resource, or a module around it. */
export function isNamedBy(moves: readonly Move[], address: string): boolean {
  const resource = withoutKeys(address);
  return moves.some(({ prefix, from, to = from }) =>
    // What is inside a module that was moved must still be declared, or a typing mistake there would pass.
    [from, to].some((named) =>
      to === from ? isWithin(resource, prefix + withoutKeys(named)) : resource === prefix + withoutKeys(named),
    ),
  );
}

function movedBy({ prefix, from, to }: Move, address: string): string | undefined {
  const at = address.lastIndexOf(from);
  if (to === undefined || at < 0) return undefined;
  const module = address.slice(0, at);
  const rest = address.slice(at + from.length);
  // With a key on either side, the block moves one instance. Otherwise it moves them all, and each keeps its key.
  const movesAll = !from.endsWith(']') && !to.endsWith(']');
  const fits = rest === '' || rest.startsWith('.') || (movesAll && rest.startsWith('['));
  return fits && withoutKeys(module) === prefix ? module + to + rest : undefined;
}
