import { blocksOf } from '../../config/modules.ts';
import type { Resource } from '../../config/resources.ts';
import type { Block } from '../../config/scanner.ts';
import { block } from '../../config/write.ts';
import { GeneratedFiles } from '../../inputs/generated-files.ts';
import type { Overlay } from '../../inputs/overlay.ts';
import { withoutKeys, withResource } from '../../model/address.ts';
import { addressOf, type Instance, type StateFile } from '../../model/state.ts';
import { parseJson, toJson } from '../../runtime/json.ts';
import { creationProvisioners, keyOf, rewritten } from './select.ts';

const TWIN = /terraform_data(\.|" ")concourse_twin_(\d+)/g;

/**
 * No engine command runs a provisioner again. So each resource gets a `terraform_data` twin with the same
 * provisioners, and the twins are created in a throwaway copy of the state.
 */
export class Twins {
  /** One resource for each block, because calls of a module share its files. */
  private readonly originals: Resource[];
  private readonly byAddress: Map<string, Resource>;

  constructor(
    private readonly resources: readonly Resource[],
    instances: readonly string[],
  ) {
    const wanted = new Set(instances.map(withoutKeys));
    const chosen = resources.filter(({ address }) => wanted.has(address));
    this.byAddress = new Map(chosen.map((resource) => [resource.address, resource]));
    this.originals = onePerBlock(chosen);
  }

  /** Every real resource is frozen, because a twin depends on it and the providers are real. */
  writeTo(overlay: Overlay): void {
    const files = new GeneratedFiles();
    const frozen = block('lifecycle', [], { ignore_changes: 'all' });
    for (const [index, resource] of this.originals.entries())
      files.add(resource.dir, 'twins.tf', twinOf(resource, index));
    for (const resource of onePerBlock(this.resources)) {
      const { labels, origin } = resource.block;
      files.add(resource.dir, 'twins_override.tf', { ...block('resource', labels, {}, [frozen]), origin });
    }
    files.writeTo(overlay);
  }

  addressFor(instance: string): string {
    const original = this.byAddress.get(withoutKeys(instance))?.block;
    return withResource(
      instance,
      `terraform_data.concourse_twin_${this.originals.findIndex((each) => each.block === original)}`,
    );
  }

  /** Replaces the twins' addresses in the engine's text with those of the user's resources. */
  translate(text: string): string {
    return text.replace(
      TWIN,
      (whole, separator: string, index: string) => this.originals[Number(index)]?.block.labels.join(separator) ?? whole,
    );
  }
}

function twinOf({ name, block: original }: Resource, index: number): Block {
  const key = keyOf(original);
  // This binds `self` without touching the expression. The line break is for heredocs.
  const bind = (text: string): string => `[for self in [${name}${key ? `[${key}]` : ''}] : (${text}\n)][0]`;
  const inner = [...blocksOf(original.blocks, 'connection'), ...creationProvisioners(original)];
  return {
    type: 'resource',
    labels: ['terraform_data', `concourse_twin_${index}`],
    origin: original.origin,
    attributes: new Map([...original.attributes].filter(([name]) => name === 'count' || name === 'for_each')),
    blocks: inner.map((each) => rewritten(each, bind)),
  };
}

export function onePerBlock(resources: readonly Resource[]): Resource[] {
  return [...new Map(resources.map((resource) => [resource.block, resource])).values()];
}

/** A copy of a state in which these instances are not tainted. Without `addresses`, none is. */
export function withoutTaints(stateText: string, addresses?: readonly string[]): string {
  const state = parseJson<StateFile>(stateText);
  for (const resource of state.resources ?? []) {
    for (const instance of resource.instances ?? []) {
      if (addresses?.includes(addressOf(resource, instance)) ?? true) delete instance.status;
    }
  }
  return toJson(state);
}

/** Twins do not depend on each other, so they run in waves: each instance after all that it depends on. */
export function wavesOf(instances: readonly Instance[]): Instance[][] {
  if (instances.length === 0) return [];
  const waiting = new Set(instances.map(({ address }) => withoutKeys(address)));
  const isFree = ({ address, dependencies }: Instance): boolean =>
    dependencies.every((other) => !waiting.has(other) || other === withoutKeys(address));
  const wave = instances.filter(isFree);
  // Dependencies that the state kept from an older configuration can form a cycle. Then run the rest together.
  return wave.length === 0 ? [[...instances]] : [wave, ...wavesOf(instances.filter((instance) => !isFree(instance)))];
}
