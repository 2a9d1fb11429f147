// What narrows or forces a plan.
import { resolve } from 'node:path';
import { blocksOf, installedModules } from '../../config/modules.ts';
import { engineEnv } from '../../engine/spawn.ts';
import { refusal, scopeFileFlags } from '../../engine/user-flags.ts';
import type { WorkingDirectory } from '../../environment/working-directory.ts';
import { addressesOf, compactAddress, isWithin, normalAddress } from '../../model/address.ts';
import type { Scope } from '../../model/plan.ts';
import { instancesIn, type PlanJson } from '../../model/plan-json.ts';
import { nearestAmong } from '../../options/hints.ts';
import { Failure } from '../../runtime/failure.ts';
import { isFile, readEngineFile } from '../../runtime/files.ts';
import { type Prepared, requireWorkdir } from '../prepare/prepare.ts';

/**
 * Refuses a plan in which one of `targets` matches nothing, or one of `replace` is not made anew.
 * The engine passes over such an address, and finds no changes.
 */
export function assertScopeMatches(prepared: Prepared, plan: PlanJson): void {
  const scope = scopeOf(prepared);
  if (scope.targets.length + scope.replace.length === 0) return;
  const instances = [...addressesOf(instancesIn(plan)).map(normalAddress), ...addressesOf(prepared.state?.instances)];
  const known = [...instances, ...targetsWithoutKeys(requireWorkdir(prepared))];
  const faults = scopeFaults(scope, plan, known);
  if (faults.length > 0) throw new Failure(`${faults.join('\n')}\nNothing was changed.`);
}

function scopeFaults({ targets, replace }: Scope, { resource_changes = [] }: PlanJson, known: string[]): string[] {
  const made = addressesOf(resource_changes.filter(({ change }) => change.actions.includes('create'))).map(
    normalAddress,
  );
  const unmatched = targets.map(compactAddress).filter((target) => !known.some((each) => isWithin(each, target)));
  const unreplaced = replace.map(compactAddress).filter((address) => !made.includes(address));
  const near = (address: string): string => nearestAmong(address, known);
  const outside = targets.length > 0 ? ' that "targets" includes' : '';
  return [
    ...unmatched.map(
      (target) => `targets: ${target} matches nothing in the configuration or the state.${near(target)}`,
    ),
    ...unreplaced.map(
      (address) => `replace: ${address} is no instance in the configuration${outside}.${near(address)}`,
    ),
  ];
}

/** What is declared is a sound target even while it has no instances. Inside a repeated module, it needs that one's key. */
function targetsWithoutKeys({ dir, engine }: WorkingDirectory): string[] {
  const modules = installedModules(dir, engine);
  const repeated = modules.flatMap(({ prefix, blocks }) =>
    blocksOf(blocks, 'module')
      .filter(({ attributes }) => attributes.has('count') || attributes.has('for_each'))
      .map(({ labels }) => `${prefix}module.${labels[0]}.`),
  );
  return modules
    .filter(({ prefix }) => !repeated.some((outer) => prefix.startsWith(outer)))
    .flatMap(({ prefix, blocks }) =>
      blocks
        .filter(({ type }) => ['resource', 'data', 'ephemeral', 'module'].includes(type))
        .map(({ type, labels }) => prefix + (type === 'resource' ? labels : [type, ...labels]).join('.')),
    );
}

/** The put's scope, with the addresses in the files of `-target-file` and `-exclude-file`. Those lie by the root module. */
export function scopeOf({ put: { scope, source }, workdir }: Prepared): Scope {
  if (!workdir) return scope;
  const addressesIn = (name: 'target-file' | 'exclude-file'): string[] =>
    scopeFileFlags(engineEnv(source.env), name).flatMap((flag) => {
      const { value: path = '' } = flag;
      const file = resolve(workdir.dir, path);
      if (!isFile(file)) throw refusal(flag, `There is no file "${path}". The path starts at the root module.`);
      const lines = readEngineFile(file, path).split('\n');
      return lines.map((line) => line.trim()).filter((line) => line !== '' && !line.startsWith('#'));
    });
  return {
    ...scope,
    targets: [...scope.targets, ...addressesIn('target-file')],
    exclude: [...scope.exclude, ...addressesIn('exclude-file')],
  };
}
