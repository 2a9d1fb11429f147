// Turns `import_files` into import blocks, which makes the imports part of the plan.
import { join } from 'node:path';
import { log } from '../../concourse/log.ts';
import { addressesAfter, isNamedBy, type Move, readMoves } from '../../config/moves.ts';
import { readResources } from '../../config/resources.ts';
import { block, hclString, writeBlock } from '../../config/write.ts';
import { isImportedBy } from '../../inputs/imports.ts';
import { GENERATED } from '../../inputs/overlay.ts';
import { addressesOf, normalAddress, withoutKeys } from '../../model/address.ts';
import type { PlanJson } from '../../model/plan-json.ts';
import type { Instance } from '../../model/state.ts';
import { nearestAmong } from '../../options/hints.ts';
import { Failure } from '../../runtime/failure.ts';
import type { Prepared } from '../prepare/prepare.ts';

export interface KnownAddresses {
  readonly instances: readonly Instance[];
  /** The configuration's resources, without keys. */
  readonly declared: readonly string[];
  readonly moves: readonly Move[];
}

/** Resolves to the addresses that are due. `tryPlan` plans with the blocks that have been written so far. */
export async function writeImports(prepared: Prepared, tryPlan: () => Promise<PlanJson>): Promise<string[]> {
  const { inputs, workdir, put, state } = prepared;
  const { configuration } = inputs;
  if (!workdir || !configuration?.imports.size) return [];
  const due = importsDue(configuration.imports, {
    instances: state?.instances ?? [],
    declared: addressesOf(readResources(workdir.dir, workdir.engine)),
    moves: readMoves(workdir.dir, workdir.engine),
  });
  if (due.size === 0) return [];
  const writeWithout = (leftOut: readonly string[]): void => {
    const blocks = [...due]
      .filter(([to]) => !leftOut.includes(to))
      .map(([to, id]) => writeBlock(block('import', [], { to, id: hclString(id) })));
    put.overlay.write(join(workdir.dir, `${GENERATED}imports.tf`), blocks.join(''));
  };

  // Two blocks for one address fail the plan. Only the engine can tell which keys the module's own blocks have.
  const contested = [...due.keys()].filter((to) => configuration.module.imports.some((own) => isImportedBy(own, to)));
  writeWithout(contested);
  if (contested.length === 0) return [...due.keys()];
  const { resource_changes = [] } = await tryPlan();
  writeWithout(
    contested.filter((to) =>
      resource_changes.some(({ address, change }) => change.importing && normalAddress(address) === to),
    ),
  );
  return [...due.keys()];
}

/** For a plan of the whole configuration. Terraform 1.5 passes over an import into a module instance that is not there. */
export function assertImportsPlanned(due: readonly string[], { resource_changes }: PlanJson): void {
  if (due.length === 0) return;
  const planned = new Set(addressesOf(resource_changes).map(normalAddress));
  const missed = due.find((address) => !planned.has(address));
  if (missed) throw unknownAddress(missed, nearestAmong(missed, [...planned]));
}

function unknownAddress(address: string, hint: string): Failure {
  return new Failure(
    `import_files: ${address} is neither in the configuration nor in the state. Nothing was changed. Correct the ` +
      `address, or remove the line.${hint}`,
  );
}

/** The ids that have yet to be imported, by today's address. Refuses an address that nothing knows. */
export function importsDue(
  imports: ReadonlyMap<string, string>,
  { instances, declared, moves }: KnownAddresses,
): Map<string, string> {
  const inState = new Map(
    instances.flatMap((instance) => addressesAfter(moves, instance.address).map((address) => [address, instance])),
  );
  const due = new Map<string, string>();
  for (const [written, id] of imports) {
    const addresses = addressesAfter(moves, written);
    const to = addresses.at(-1) ?? written;
    const present = addresses.map((address) => inState.get(address)).find(Boolean) ?? rekeyed(to, id, instances);
    if (present) warnOfOtherId(present, id);
    else if (declared.includes(withoutKeys(to))) due.set(to, id);
    else if (isNamedBy(moves, to))
      log.line(`import_files: ${written} has left the configuration, so it is not imported.`);
    else throw unknownAddress(written, nearestAmong(withoutKeys(to), declared));
  }
  return due;
}

/** A resource that has gained or lost `count` or `for_each` since its import, with no `moved` block to say so. */
function rekeyed(address: string, id: string, instances: readonly Instance[]): Instance | undefined {
  return instances.find(
    (instance) =>
      instance.address === `${address}[0]` ||
      `${instance.address}[0]` === address ||
      (instance.id === id && instance.address.startsWith(`${address}[`)),
  );
}

/** The file's id is not shown, because for some resources it is a password. */
function warnOfOtherId({ address, id }: Instance, wanted: string): void {
  if (id === undefined || id === wanted) return;
  log.warn(
    `import_files: ${address} is not imported, because the state has it already, with another id: "${id}". If the ` +
      "file means another object, take this one out of the state first. Otherwise remove the file's line.",
  );
}
