import type { Fields } from '../runtime/json.ts';
import { getOrAdd } from '../runtime/maps.ts';
import { blocksOf, configurationFiles, type ModuleCall, moduleCalls, readModule, wordOf } from './modules.ts';
import type { Attribute, Block, Body } from './scanner.ts';

// Where in a configuration paths are written.

import { relative, resolve } from 'node:path';
import { withoutKeys } from '../model/address.ts';
import type { EngineKind } from '../model/engine.ts';
import type { PlanJson } from '../model/plan-json.ts';
import {
  allTextsOf,
  type Collection,
  evaluate,
  fromJson,
  keysOf,
  membersOf,
  orUnknown,
  type Scope,
  textsOf,
  UNKNOWN,
  type Value,
  withNames,
} from './expression.ts';
import type { PathCollector, Reader } from './named-paths.ts';

export interface Planned {
  /** The root module's directory, where the engine runs. */
  readonly root: string;
  readonly engine: EngineKind;
  readonly workspace: string;
  readonly variables: Readonly<Fields>;
  readonly resources: PlanJson['resource_changes'];
  /** In place of the modules that `init` installed. */
  readonly calls?: readonly ModuleCall[];
  /** Looks only into the blocks that may call a function which reads a file. That is much faster. */
  readonly onlyFunctions?: boolean;
  /** Is shown each top-level block of each call, with a way to work out the attributes within it. */
  readonly visit?: (prefix: string, block: Block, value: (body: Body, name: string) => Value) => void;
}

type Names = Scope['lookUp'];

const PATH_ATTRIBUTE = /(^|_)(file(name)?|path|dir(ectory)?|folder|source|script|chart|context|dockerfile|playbook)s?$/;
const COMMAND_ATTRIBUTE = /^(command|program|interpreter)$/;

/** Adds the paths that the installed modules name. */
export function collectModulePaths(planned: Planned, paths: PathCollector): void {
  const search = new Search(planned, paths);
  search.module('', (name) => (Object.hasOwn(planned.variables, name) ? fromJson(planned.variables[name]) : undefined));
}

class Search {
  private readonly dirs: Map<string, string>;
  private readonly blocks = new Map<string, Block[]>();
  /** The values of each resource's instances, before and after the plan. */
  private readonly values = new Map<string, unknown[]>();
  private readonly keyed = new Set<string>();

  constructor(
    private readonly planned: Planned,
    private readonly paths: PathCollector,
  ) {
    this.dirs = new Map((planned.calls ?? moduleCalls(planned.root)).map(({ prefix, dir }) => [prefix, dir]));
    for (const { address, change } of planned.resources ?? []) {
      if (address.endsWith(']')) this.keyed.add(withoutKeys(address));
      getOrAdd(this.values, withoutKeys(address), () => []).push(change.before, change.after);
    }
  }

  /** Searches one call of a module, and gives its outputs. */
  module(prefix: string, given: Collection['get']): Value {
    const { root, engine, workspace } = this.planned;
    const dir = this.dirs.get(prefix);
    if (!dir) return [UNKNOWN];
    for (const name of configurationFiles(dir, engine)) this.paths.add(name, dir, 'content', {});
    const blocks = getOrAdd(this.blocks, dir, () => readModule(dir, engine));

    const labelled = (type: string, value: (block: Block, name: string) => Value): Value =>
      once(new Map(blocksOf(blocks, type).map((block) => [block.labels[0] ?? '', block])), value);
    const locals = blocksOf(blocks, 'locals').flatMap((block) =>
      [...block.attributes.keys()].map((name) => [name, block] as const),
    );
    const lookUp: Names = (name) =>
      names.get(name) ?? [{ keys: () => [], get: (label) => this.resource(`${prefix}${name}.${label}`) }];
    const names = new Map<string, Value>([
      ['path', fromJson({ module: relative(root, dir) || '.', root: '.', cwd: root })],
      ['terraform', fromJson({ workspace })],
      ['true', ['true']],
      ['false', ['false']],
      ['var', labelled('variable', (block, name) => given(name) ?? this.value(block, 'default', lookUp))],
      ['local', once(new Map(locals), (block, name) => this.value(block, name, lookUp))],
      ['module', labelled('module', (block, name) => this.call(`${prefix}module.${name}.`, block, lookUp))],
    ]);
    const outputs = labelled('output', (block) => this.value(block, 'value', lookUp));
    for (const value of [names.get('local'), names.get('module'), outputs]) membersOf(value ?? []);

    for (const block of blocks.filter(({ type }) => !/^(variable|locals|module|output|terraform)$/.test(type))) {
      if (this.planned.onlyFunctions && !mayReadFile(block)) continue;
      const address = prefix + [...(block.type === 'data' ? ['data'] : []), ...block.labels].join('.');
      const reader = /^(resource|data)$/.test(block.type)
        ? { address }
        : { signsIn: /^(provider|ephemeral)$/.test(block.type) };
      const inner = this.repeated(block, 'each', lookUp, reader);
      this.body(block, (name) => (name === 'self' ? this.instances(address) : inner(name)), reader);
    }
    const { visit } = this.planned;
    for (const block of blocks) {
      visit?.(prefix, block, (body, name) => this.value(body, name, this.repeated(block, 'each', lookUp, {})));
    }
    return outputs;
  }

  private call(prefix: string, block: Block, outer: Names): Value {
    const lookUp = this.repeated(block, 'each', outer, {});
    const args = new Map([...block.attributes.keys()].map((name) => [name, this.value(block, name, lookUp)]));
    return this.module(prefix, (name) => args.get(name));
  }

  private body(body: Body, lookUp: Names, reader: Reader): void {
    const { root } = this.planned;
    const places = this.workingDirs(body, lookUp, reader);
    let seen = new Set<Value>();
    const note = (name: string, value: Value): void => {
      if (seen.has(value)) return;
      seen.add(value);
      for (const each of value) {
        if (typeof each !== 'string') {
          for (const key of each.keys()) note(/^[\d\0]+$/.test(key) ? name : key, each.get(key) ?? []);
        } else if (COMMAND_ATTRIBUTE.test(name)) {
          for (const cwd of places) this.paths.addCommand(each, cwd, reader);
        } else if (PATH_ATTRIBUTE.test(name) && name !== 'working_dir') this.paths.add(each, root, 'attribute', reader);
        else if (/^[^\n]*\/[^\n]*$/.test(each)) this.paths.add(each, root, 'mention', reader);
      }
    };
    for (const name of body.attributes.keys()) {
      const value = this.value(body, name, lookUp, reader);
      seen = new Set();
      if (!/^(for_each|count|depends_on|replace_triggered_by)$/.test(name)) note(name, value);
    }
    for (const block of body.blocks) {
      if (block.type === 'provisioner') this.provisioner(block, body, lookUp, reader);
      else if (block.type !== 'connection') {
        const iterator = wordOf(block, 'iterator') ?? block.labels[0] ?? '';
        const inner = block.type === 'dynamic' ? this.repeated(block, iterator, lookUp, reader) : lookUp;
        this.body(block, inner, reader);
      }
    }
  }

  private provisioner(block: Block, resource: Body, lookUp: Names, owner: Reader): void {
    const reader: Reader = { ...owner, when: wordOf(block, 'when') === 'destroy' ? 'destroy' : 'create' };
    const values = new Map([...block.attributes.keys()].map((name) => [name, this.value(block, name, lookUp, reader)]));
    const texts = (...names: string[]): string[] => names.flatMap((name) => allTextsOf(values.get(name) ?? []));
    for (const path of texts('source', 'script', 'scripts')) this.paths.add(path, this.planned.root, 'content', reader);

    const environment = values.get('environment') ?? [];
    const env = new Map(keysOf(environment).map((key) => [key, textsOf(membersOf(environment, [key]))[0] ?? UNKNOWN]));
    for (const cwd of this.workingDirs(block, lookUp, reader)) {
      for (const path of texts('environment', 'interpreter')) this.paths.add(path, cwd, 'mention', reader);
      for (const command of texts('command', 'interpreter')) this.paths.addCommand(command, cwd, reader, env);
    }
    if (block.labels[0] === 'local-exec') return;
    for (const connection of blocksOf([...resource.blocks, ...block.blocks], 'connection'))
      this.body(connection, lookUp, { ...reader, signsIn: true });
  }

  private workingDirs(body: Body, lookUp: Names, reader: Reader): string[] {
    const { root } = this.planned;
    const given = textsOf(this.value(body, 'working_dir', lookUp, reader));
    for (const path of given) this.paths.add(path, root, 'mention', reader);
    const known = given.filter((path) => !path.includes(UNKNOWN)).map((path) => resolve(root, path));
    return known.length > 0 ? known : [root];
  }

  /** Adds the name by which a block with `for_each` refers to the current member. */
  private repeated(block: Block, name: string, lookUp: Names, reader: Reader): Names {
    const over = this.value(block, 'for_each', lookUp, reader);
    const current = new Map<string, Value>().set('key', keysOf(over)).set('value', membersOf(over));
    return withNames({ lookUp, call: () => [] }, { [name]: [current] }).lookUp;
  }

  /** With `count` or `for_each`, any key gives all instances. */
  private resource(address: string): Value {
    const instances = this.instances(address);
    return this.keyed.has(address) ? [{ keys: () => [UNKNOWN], get: () => instances }] : instances;
  }

  private instances(address: string): Value {
    const instances = (this.values.get(address) ?? []).flatMap(fromJson);
    return instances.length > 0 ? instances : [UNKNOWN];
  }

  private value({ attributes }: Body, name: string, lookUp: Names, reader: Reader = {}): Value {
    const attribute = attributes.get(name);
    if (!attribute) return [];
    return orUnknown(() => evaluate(attribute.text, { lookUp, call: this.paths.functions(this.planned.root, reader) }));
  }
}

function mayReadFile({ attributes, blocks }: Body): boolean {
  const calls = ({ text }: Attribute): boolean => /file\w*\s*\(/.test(text);
  return [...attributes.values()].some(calls) || blocks.some(mayReadFile);
}

/** A collection whose members are worked out once, when they are first needed. */
function once(blocks: ReadonlyMap<string, Block>, value: (block: Block, name: string) => Value): Value {
  const known = new Map<string, Value>();
  const get = (name: string): Value | undefined => {
    const block = blocks.get(name);
    // While it is being worked out, a member is unknown to those that refer back to it.
    if (block && !known.has(name)) known.set(name, [UNKNOWN]).set(name, value(block, name));
    return known.get(name);
  };
  return [{ keys: () => blocks.keys(), get }];
}
