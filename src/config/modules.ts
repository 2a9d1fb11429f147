import { existsSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { EngineKind } from '../model/engine.ts';
import { readEngineFile, textIfAny } from '../runtime/files.ts';
import { getOrAdd } from '../runtime/maps.ts';
import { scanJson } from './json-syntax.ts';
import { type Block, type Body, scanHcl } from './scanner.ts';

/** One call of a module. Several calls can share a directory. */
export interface ModuleCall {
  /** The start of its resources' addresses, without keys: empty for the root, else like `module.app.`. */
  readonly prefix: string;
  readonly dir: string;
  /** Its version in a registry, or the `ref` in its source. */
  readonly version?: string;
}

/** The modules that `init` installed, the root first. */
export function moduleCalls(root: string): ModuleCall[] {
  const manifest = textIfAny(join(root, '.terraform/modules/modules.json'));
  const installed: { Key: string; Dir: string; Source?: string; Version?: string }[] = manifest
    ? JSON.parse(manifest).Modules
    : [];
  const children = installed
    .filter(({ Key }) => Key !== '')
    .map(({ Key, Dir, Source = '', Version }) => ({
      prefix: `module.${Key.replaceAll('.', '.module.')}.`,
      dir: resolve(root, Dir),
      version: Version ?? new URLSearchParams(Source.split('?')[1]).get('ref') ?? undefined,
    }));
  return [{ prefix: '', dir: root }, ...children.filter(({ dir }) => existsSync(dir))];
}

/** Each call with its module's blocks. Calls that share a directory share those. */
export function installedModules(root: string, engine: EngineKind): (ModuleCall & { readonly blocks: Block[] })[] {
  const byDir = new Map<string, Block[]>();
  return moduleCalls(root).map((call) => ({
    ...call,
    blocks: getOrAdd(byDir, call.dir, () => readModule(call.dir, engine)),
  }));
}

/** A module's top-level blocks, with its override files merged in as the engine merges them. */
export function readModule(dir: string, engine: EngineKind): Block[] {
  const blocks: Block[] = [];
  const named = new Map<string, Block>();
  for (const name of configurationFiles(dir, engine)) {
    for (const block of blocksIn(dir, name)) {
      const key = [block.type, ...block.labels].join('.');
      const base = isOverride(name) && block.labels.length > 0 ? named.get(key) : undefined;
      if (base) override(base, block);
      else {
        blocks.push(block);
        named.set(key, block);
      }
    }
  }
  return blocks;
}

/** The `required_version` of each `terraform` block, with its file. One in an override file replaces all before it. */
export function requiredVersions(dir: string, engine: EngineKind): { text: string; file: string }[] {
  const found: { text: string; file: string }[] = [];
  for (const file of configurationFiles(dir, engine)) {
    const texts = blocksOf(blocksIn(dir, file), 'terraform').flatMap(
      (block) => wordOf(block, 'required_version') ?? [],
    );
    if (isOverride(file) && texts.length > 0) found.length = 0;
    found.push(...texts.map((text) => ({ text, file })));
  }
  return found;
}

function blocksIn(dir: string, name: string): Block[] {
  return (name.endsWith('.json') ? scanJson : scanHcl)(readEngineFile(join(dir, name), name), name).blocks;
}

export function blocksOf(blocks: readonly Block[], type: string): Block[] {
  return blocks.filter((block) => block.type === type);
}

/** An attribute that is one word or one plain string, such as `destroy`, `true` or `"ssh"`. */
export function wordOf(body: Body | undefined, name: string): string | undefined {
  return body?.attributes.get(name)?.text.replace(/^"(.*)"$/s, '$1');
}

export function configurationFiles(dir: string, engine: EngineKind): string[] {
  const extension = engine === 'opentofu' ? /\.(tf|tofu)(\.json)?$/ : /\.tf(\.json)?$/;
  const names = readdirSync(dir, { withFileTypes: true })
    .filter((entry) => !entry.isDirectory() && extension.test(entry.name) && !entry.name.startsWith('.'))
    .map(({ name }) => name);
  const shadowed = (name: string): boolean =>
    /\.tf(\.json)?$/.test(name) && names.includes(name.replace(/\.tf(\.json)?$/, '.tofu$1'));
  const used = names.filter((name) => !shadowed(name)).sort();
  return [...used.filter((name) => !isOverride(name)), ...used.filter(isOverride)];
}

function isOverride(name: string): boolean {
  return /(^|_)override\.(tf|tofu)(\.json)?$/.test(name);
}

/** Attributes replace those of the same name, and nested blocks replace all of the same type. */
function override(base: Block, layer: Block): void {
  for (const [name, attribute] of layer.attributes) base.attributes.set(name, attribute);
  const kept = base.blocks.filter(({ type }) => blocksOf(layer.blocks, type).length === 0);
  base.blocks.splice(0, base.blocks.length, ...kept, ...layer.blocks);
}
