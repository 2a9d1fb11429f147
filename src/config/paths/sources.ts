// Follows references, to find all the text that can end up in an expression.
import { withoutKeys } from '../../model/address.ts';
import type { EngineKind } from '../../model/engine.ts';
import { instancesIn, type PlanJson, type PlannedInstance } from '../../model/plan-json.ts';
import { dig, type Fields, isMap, leavesOf } from '../../runtime/json.ts';
import { getOrAdd, groupBy } from '../../runtime/maps.ts';
import { type Call, type Parts, partsOf, type Reference } from '../expression-parts.ts';
import { blocksOf, installedModules } from '../modules.ts';
import type { Attribute, Block } from '../scanner.ts';

export interface Planned {
  /** The root module's directory, where the engine runs. */
  readonly root: string;
  readonly engine: EngineKind;
  readonly workspace: string;
  readonly variables: Readonly<Fields>;
  readonly plan: PlanJson | undefined;
}

/** One call of a module. */
export interface Module {
  readonly prefix: string;
  readonly dir: string;
  readonly blocks: readonly Block[];
}

/** What names a path. */
export interface NamedBy {
  /** The resource, without keys, if the path is read only when that changes. */
  readonly address?: string;
  /** For a provisioner. */
  readonly when?: 'create' | 'destroy';
  /** A provider, a connection or an ephemeral resource, whose files are credentials. */
  readonly signsIn?: boolean;
}

/** Where an expression is written. */
export interface Site {
  readonly module: Module;
  readonly by: NamedBy;
  /** The expressions that can give a value to `each`, to an iterator, or to a template's variable. */
  readonly around: readonly Parts[];
}

export interface Sources {
  readonly strings: Set<string>;
  readonly calls: Map<Call, Site>;
}

const NOTHING: Parts = { strings: [], references: [], calls: [] };

export class ModuleTree {
  readonly modules: ReadonlyMap<string, Module>;
  /** By their address without keys. */
  readonly instances: ReadonlyMap<string, readonly PlannedInstance[]>;
  private readonly parsed = new Map<Attribute, Parts>();
  private readonly named = new Map<readonly Block[], Map<string, Block[]>>();

  constructor(private readonly planned: Planned) {
    this.modules = new Map(installedModules(planned.root, planned.engine).map((module) => [module.prefix, module]));
    this.instances = groupBy(instancesIn(planned.plan), ({ address }) => withoutKeys(address));
  }

  partsOf(attribute: Attribute | undefined, module: Module): Parts {
    if (!attribute) return NOTHING;
    return getOrAdd(this.parsed, attribute, () => {
      const { root } = this.planned;
      const known = new Map(Object.entries({ 'path.module': module.dir, 'path.root': root, 'path.cwd': root }));
      try {
        return partsOf(attribute.text, known);
      } catch {
        // Not every string in a `.tf.json` file is a template.
        return NOTHING;
      }
    });
  }

  /** The strings and calls of these expressions, and of all that they refer to. */
  sourcesOf(expressions: readonly Parts[], site: Site): Sources {
    const sources: Sources = { strings: new Set(), calls: new Map() };
    const seen = new Map<Module, Set<Parts>>();
    const pending = expressions.map((parts) => ({ parts, site }));
    for (const { parts, site: at } of pending) {
      const done = getOrAdd(seen, at.module, () => new Set());
      if (done.has(parts)) continue;
      done.add(parts);
      for (const text of parts.strings) sources.strings.add(text);
      for (const call of parts.calls) if (!sources.calls.has(call)) sources.calls.set(call, at);
      for (const reference of new Map(parts.references.map((steps) => [steps.join('.'), steps])).values()) {
        for (const text of this.valuesOf(reference, at)) sources.strings.add(text);
        pending.push(...this.expressionsOf(reference, at));
      }
    }
    return sources;
  }

  /** What the engine has worked out for a reference. */
  private valuesOf([first, ...steps]: Reference, { module, by }: Site): string[] {
    const { root, workspace, variables } = this.planned;
    const own = this.instances.get(by.address ?? '') ?? [];
    const attributesOf = (instances: readonly PlannedInstance[] = [], names: readonly string[]): string[] =>
      instances
        .flatMap(({ before, after }) => [before, after].filter(isMap))
        .flatMap((values) => {
          const start = names.findIndex((name) => Object.hasOwn(values, name));
          return start < 0 ? [] : textsAt(values, names.slice(start));
        });
    if (first === 'path') return [steps[0] === 'module' ? module.dir : root];
    if (first === 'terraform' || first === 'tofu') return [workspace];
    if (first === 'var')
      return module.prefix === '' && Object.hasOwn(variables, steps[0] ?? '') ? textsAt(variables, steps) : [];
    if (first === 'each' || first === 'count') return own.flatMap(({ index }) => leavesOf(index));
    if (first === 'self') return attributesOf(own, steps);
    const labels = first === 'data' ? 2 : 1;
    const address = module.prefix + [first, ...steps.slice(0, labels)].join('.');
    return attributesOf(this.instances.get(address), steps.slice(labels));
  }

  /** The expressions that give a reference its value. */
  private expressionsOf([first, name = '', ...steps]: Reference, site: Site): { parts: Parts; site: Site }[] {
    const { module } = site;
    const written = (at: Module | undefined, key: string, attribute: string): { parts: Parts; site: Site }[] =>
      (at ? (this.blocksNamed(at).get(key) ?? []) : []).map(({ attributes }) => {
        const parts = this.partsOf(attributes.get(attribute), at as Module);
        const around = [parts, this.partsOf(attributes.get('for_each'), at as Module)];
        return { parts, site: { module: at as Module, by: {}, around } };
      });
    if (first === 'local') return written(module, `local.${name}`, name);
    if (first === 'var') {
      const [, parent = '', call] = /^(.*)module\.([^.]+)\.$/.exec(module.prefix) ?? [];
      const given = call ? written(this.modules.get(parent), `module.${call}`, name) : [];
      const isGiven = call ? given.some(({ parts }) => parts !== NOTHING) : Object.hasOwn(this.planned.variables, name);
      return isGiven ? given : written(module, `variable.${name}`, 'default');
    }
    if (first === 'module') {
      const child = this.modules.get(`${module.prefix}module.${name}.`);
      const all = blocksOf(child?.blocks ?? [], 'output').map(({ labels: [output = ''] }) => output);
      const named = all.filter((output) => steps.includes(output));
      return (named.length > 0 ? named : all).flatMap((output) => written(child, `output.${output}`, 'value'));
    }
    const isGlobal = /^(path|terraform|tofu|self|count|data|ephemeral)$/.test(first ?? '');
    const isResource = this.blocksNamed(module).has(`resource.${first}.${name}`);
    return isGlobal || isResource ? [] : site.around.map((parts) => ({ parts, site }));
  }

  /** By names such as `variable.size` and `local.name`. */
  private blocksNamed({ blocks }: Module): Map<string, Block[]> {
    return getOrAdd(this.named, blocks, () => {
      const named = groupBy(blocks, ({ type, labels }) => [type, ...labels].join('.'));
      for (const block of blocksOf(blocks, 'locals')) {
        for (const name of block.attributes.keys()) getOrAdd(named, `local.${name}`, () => []).push(block);
      }
      return named;
    });
  }
}

/** Follows the steps as far as they are known, and gives the keys and leaves of what is there. */
function textsAt(value: unknown, [step, ...steps]: readonly string[]): string[] {
  if (!isMap(value) && !Array.isArray(value)) return value === null || value === undefined ? [] : [String(value)];
  if (step !== undefined && Object.hasOwn(value, step)) return textsAt(dig(value, [step]), steps);
  return [...(isMap(value) ? Object.keys(value) : []), ...Object.values(value).flatMap((item) => textsAt(item, steps))];
}
