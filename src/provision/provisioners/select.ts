import { blocksOf, wordOf } from '../../config/modules.ts';
import type { Resource } from '../../config/resources.ts';
import type { Block } from '../../config/scanner.ts';
import { addressesOf, parsePattern, withoutKeys } from '../../model/address.ts';
import { Failure } from '../../runtime/failure.ts';
import { listed } from '../../runtime/text.ts';

const KEYWORDS = ['when', 'on_failure'];

export function creationProvisioners(resource: Block): Block[] {
  return blocksOf(resource.blocks, 'provisioner').filter((provisioner) => wordOf(provisioner, 'when') !== 'destroy');
}

/** Copies a provisioner or a connection, changing each expression. Keywords lose the quotes that JSON gave them. */
export function rewritten(original: Block, change: (text: string) => string = (text) => text): Block {
  const attributes = [...original.attributes].map(([name, { text, line }]) => {
    const keyword = original.type === 'provisioner' && KEYWORDS.includes(name);
    return [name, { line, text: keyword ? String(wordOf(original, name)) : change(text) }] as const;
  });
  return {
    ...original,
    attributes: new Map(attributes),
    blocks: original.blocks.map((inner) => rewritten(inner, change)),
  };
}

/** How a resource or a module call is repeated, as the expression of its key. */
export function keyOf({ attributes }: Block): 'count.index' | 'each.key' | undefined {
  if (attributes.has('count')) return 'count.index';
  return attributes.has('for_each') ? 'each.key' : undefined;
}

export function withProvisioners(instances: readonly string[], resources: readonly Resource[]): string[] {
  const provisioned = new Set(addressesOf(resources.filter(({ block }) => creationProvisioners(block).length > 0)));
  return instances.filter((address) => provisioned.has(withoutKeys(address)));
}

/** The instances that the patterns name and that have something to run. Each pattern must find one. */
export function instancesToReprovision(
  patterns: readonly string[],
  instances: readonly string[],
  resources: readonly Resource[],
): string[] {
  const candidates = withProvisioners(instances, resources);
  const chosen = patterns
    .map((text) => parsePattern(text))
    .flatMap(({ text, instances: pattern }) => {
      const found = candidates.filter((address) => pattern.test(address));
      if (found.length > 0) return found;
      const fault = instances.some((address) => pattern.test(address))
        ? 'only resources with no creation-time provisioner'
        : 'nothing';
      throw new Failure(`reprovision: "${text}" matches ${fault}. ${listCandidates(candidates)}`);
    });
  return [...new Set(chosen)];
}

export function listCandidates(addresses: readonly string[]): string {
  if (addresses.length === 0) return 'There are no candidates.';
  const more = addresses.length > 50 ? [`and ${addresses.length - 50} more`] : [];
  return `The candidates are:${listed([...addresses.slice(0, 50), ...more])}`;
}
