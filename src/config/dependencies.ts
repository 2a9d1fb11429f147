import type { EngineKind } from '../model/engine.ts';
import { getOrAdd } from '../runtime/maps.ts';
import type { Reference } from './expression-parts.ts';
import { installedModules, wordOf } from './modules.ts';
import { referencesIn, referencesOf } from './references.ts';
import type { Block } from './scanner.ts';

/** The arguments of a module's call that everything in the module depends on. */
const META_ARGUMENTS = ['count', 'for_each', 'depends_on'];

/**
 * For each managed resource, by its address without keys, the managed resources that it uses. References are followed
 * through locals, variables, outputs, data sources and providers. This reads the source, because `show -json` leaves
 * out locals and `dynamic` blocks. It needs the modules to be installed.
 */
export function resourceDependencies(root: string, engine: EngineKind): Map<string, string[]> {
  const graph = new Graph();
  for (const { prefix, blocks } of installedModules(root, engine)) {
    for (const block of blocks) graph.add(prefix, block);
  }
  return graph.amongResources();
}

/** A use of something, and the prefix of the module in which it is written. */
type Use = readonly [prefix: string, reference: Reference];

/** All that has a name in the configuration. A module's prefix stands for its call, and with `*` for all that is in it. */
class Graph {
  private readonly uses = new Map<string, Use[]>();
  private readonly resources = new Set<string>();
  private readonly reached = new Map<string, string[]>();

  add(prefix: string, block: Block): void {
    const { type, labels, attributes } = block;
    const name = labels.join('.');
    if (type === 'locals') {
      for (const [key, value] of attributes) this.note(`${prefix}local.${key}`, prefix, referencesOf(key, value));
    } else if (type === 'module') this.addCall(prefix, block);
    else if (type === 'provider') {
      const alias = wordOf(block, 'alias');
      this.note(`${prefix}provider.${name}${alias ? `.${alias}` : ''}`, prefix, referencesIn(block));
    } else if (['resource', 'data', 'ephemeral', 'output'].includes(type)) {
      const own = type === 'resource' ? name : `${type}.${name}`;
      const provider = type === 'output' ? [] : [['provider', wordOf(block, 'provider') ?? name.replace(/[_.].*/, '')]];
      this.note(prefix + own, prefix, [...referencesIn(block), ...provider, ['']]);
      this.note(`${prefix}*`, prefix, [[own]]);
      if (type === 'resource') this.resources.add(prefix + own);
    }
  }

  amongResources(): Map<string, string[]> {
    const others = (address: string): string[] => this.resourcesBehind(address).filter((each) => each !== address);
    return new Map([...this.resources].map((address) => [address, others(address)]));
  }

  private addCall(prefix: string, { labels, attributes }: Block): void {
    const inner = `${prefix}module.${labels[0]}.`;
    this.note(inner, prefix, [['']]);
    this.note(`${prefix}*`, inner, [['*']]);
    for (const [key, value] of attributes) {
      if (key !== 'providers') {
        this.note(META_ARGUMENTS.includes(key) ? inner : `${inner}var.${key}`, prefix, referencesOf(key, value));
        continue;
      }
      for (const [, theirs, ours = ''] of value.text.matchAll(/([\w.-]+)"?\s*=\s*"?([\w.-]+)/g)) {
        this.note(`${inner}provider.${theirs}`, prefix, [['provider', ours]]);
      }
    }
  }

  private note(node: string, prefix: string, references: readonly Reference[]): void {
    const uses = getOrAdd(this.uses, node, () => []);
    for (const reference of references) uses.push([prefix, reference]);
  }

  /** The nearest resources on each path from a node. */
  private resourcesBehind(node: string): string[] {
    const known = this.reached.get(node);
    if (known) return known;
    this.reached.set(node, []);
    const targets = new Set((this.uses.get(node) ?? []).map((use) => this.nodeOf(use)));
    const found = [...targets].flatMap((each) => (this.resources.has(each) ? each : this.resourcesBehind(each)));
    this.reached.set(node, [...new Set(found)]);
    return this.resourcesBehind(node);
  }

  private nodeOf([prefix, reference]: Use): string {
    const [first, second, ...rest] = reference;
    if (first === 'module') {
      const inner = `${prefix}module.${second}.`;
      return rest.map((step) => `${inner}output.${step}`).find((output) => this.uses.has(output)) ?? `${inner}*`;
    }
    const node = prefix + reference.slice(0, first === 'data' || first === 'ephemeral' ? 3 : 2).join('.');
    const inherited = first === 'provider' && prefix !== '' && !this.uses.has(node);
    return inherited ? this.nodeOf([prefix.replace(/module\.[^.]+\.$/, ''), reference]) : node;
  }
}
