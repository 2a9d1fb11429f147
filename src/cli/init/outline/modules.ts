// Works out the expressions of a root module and of the modules that it calls, as far as their source tells.
import { relative } from 'node:path';
import { UNKNOWN } from '../../../config/expression-parts.ts';
import { blocksOf, type ModuleCall, readModule, wordOf } from '../../../config/modules.ts';
import type { Attribute, Block, Body } from '../../../config/scanner.ts';
import type { EngineKind } from '../../../model/engine.ts';
import type { Fields } from '../../../runtime/json.ts';
import { getOrAdd } from '../../../runtime/maps.ts';
import {
  type Bindings,
  type Collection,
  evaluate,
  fromJson,
  keysOf,
  membersOf,
  orUnknown,
  type Value,
} from './expression.ts';

interface Stack {
  readonly root: string;
  readonly engine: EngineKind;
  readonly variables: Readonly<Fields>;
  readonly calls: readonly ModuleCall[];
  /** The engine's functions. */
  readonly call: Bindings['call'];
}

/** Is shown each top-level block of each call, with a way to work out the attributes within it. */
export type Visit = (prefix: string, block: Block, value: (body: Body, name: string) => Value) => void;

type Names = Bindings['lookUp'];

/** Also calls every function that reads a file. */
export function walkModules(stack: Stack, visit: Visit): void {
  const { variables } = stack;
  new Walk(stack, visit).module('', (name) => (Object.hasOwn(variables, name) ? fromJson(variables[name]) : undefined));
}

class Walk {
  private readonly dirs: Map<string, string>;
  private readonly blocks = new Map<string, Block[]>();

  constructor(
    private readonly stack: Stack,
    private readonly visit: Visit,
  ) {
    this.dirs = new Map(stack.calls.map(({ prefix, dir }) => [prefix, dir]));
  }

  /** Walks one call of a module, and gives its outputs. */
  module(prefix: string, given: Collection['get']): Value {
    const { root, engine } = this.stack;
    const dir = this.dirs.get(prefix);
    if (!dir) return [UNKNOWN];
    const blocks = getOrAdd(this.blocks, dir, () => readModule(dir, engine));

    const labelled = (type: string, value: (block: Block, name: string) => Value): Value =>
      once(new Map(blocksOf(blocks, type).map((block) => [block.labels[0] ?? '', block])), value);
    const locals = blocksOf(blocks, 'locals').flatMap((block) =>
      [...block.attributes.keys()].map((name) => [name, block] as const),
    );
    const lookUp: Names = (name) => names.get(name) ?? [UNKNOWN];
    const names = new Map<string, Value>([
      ['path', fromJson({ module: relative(root, dir) || '.', root: '.', cwd: root })],
      ['terraform', fromJson({ workspace: 'default' })],
      ['true', ['true']],
      ['false', ['false']],
      ['var', labelled('variable', (block, name) => given(name) ?? this.value(block, 'default', lookUp))],
      ['local', once(new Map(locals), (block, name) => this.value(block, name, lookUp))],
      ['module', labelled('module', (block, name) => this.call(`${prefix}module.${name}.`, block, lookUp))],
    ]);
    const outputs = labelled('output', (block) => this.value(block, 'value', lookUp));
    for (const value of [names.get('local'), names.get('module'), outputs]) membersOf(value ?? []);

    for (const block of blocks) {
      const isDone = /^(variable|locals|module|output|terraform)$/.test(block.type);
      if (!isDone && mayReadFile(block)) this.body(block, this.repeated(block, 'each', lookUp));
      this.visit(prefix, block, (body, name) => this.value(body, name, this.repeated(block, 'each', lookUp)));
    }
    return outputs;
  }

  private call(prefix: string, block: Block, outer: Names): Value {
    const lookUp = this.repeated(block, 'each', outer);
    const args = new Map([...block.attributes.keys()].map((name) => [name, this.value(block, name, lookUp)]));
    return this.module(prefix, (name) => args.get(name));
  }

  private body(body: Body, lookUp: Names): void {
    for (const name of body.attributes.keys()) this.value(body, name, lookUp);
    for (const block of body.blocks) {
      const iterator = wordOf(block, 'iterator') ?? block.labels[0] ?? '';
      this.body(block, block.type === 'dynamic' ? this.repeated(block, iterator, lookUp) : lookUp);
    }
  }

  /** Adds the name by which a block with `for_each` refers to the current member. */
  private repeated(block: Block, iterator: string, lookUp: Names): Names {
    const over = this.value(block, 'for_each', lookUp);
    const current = new Map<string, Value>().set('key', keysOf(over)).set('value', membersOf(over));
    return (name) => (name === iterator ? [current] : lookUp(name));
  }

  private value({ attributes }: Body, name: string, lookUp: Names): Value {
    const attribute = attributes.get(name);
    return attribute ? orUnknown(() => evaluate(attribute.text, { lookUp, call: this.stack.call })) : [];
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
