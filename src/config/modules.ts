import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import type { EngineKind } from '../model/engine.ts';
import { isDirectory, readEngineFile, textIfAny } from '../runtime/files.ts';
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

/** A constraint on the engine's version. `file` is relative to the root module. */
export interface RequiredVersion {
  readonly text: string;
  readonly file: string;
  /** OpenTofu's `compatible_with` stands in a `language` block. */
  readonly setting: 'required_version' | 'compatible_with';
}

/** What a root module and the local modules that it calls ask of the engine. Other modules are not there before `init`. */
export function requiredVersions(root: string, engine: EngineKind): RequiredVersion[] {
  const top = realpathSync(root);
  // A set is iterated over what is added meanwhile too.
  const dirs = new Set([top]);
  for (const dir of dirs) {
    for (const call of blocksOf(readModule(dir, engine), 'module')) {
      const source = wordOf(call, 'source') ?? '';
      if (/^\.\.?\//.test(source) && isDirectory(join(dir, source))) dirs.add(realpathSync(join(dir, source)));
    }
  }
  return [...dirs].flatMap((dir) =>
    versionsRequiredIn(dir, engine).map((each) => ({ ...each, file: relative(top, join(dir, each.file)) })),
  );
}

/** A `required_version` in an override file replaces all before it. */
function versionsRequiredIn(dir: string, engine: EngineKind): RequiredVersion[] {
  let required: RequiredVersion[] = [];
  const compatible: RequiredVersion[] = [];
  for (const file of configurationFiles(dir, engine)) {
    const blocks = blocksIn(dir, file);
    const texts = blocksOf(blocks, 'terraform').flatMap((block) => wordOf(block, 'required_version') ?? []);
    if (isOverride(file) && texts.length > 0) required = [];
    for (const text of texts) required.push({ text, file, setting: 'required_version' });
    for (const language of engine === 'opentofu' ? blocksOf(blocks, 'language') : []) {
      // Even without a constraint, the block tells that the module is for an engine that reads it.
      const constraints = blocksOf(language.blocks, 'compatible_with').flatMap(
        (each) => wordOf(each, 'opentofu') ?? [],
      );
      compatible.push({ text: constraints.join(', ') || '>= 1.12', file, setting: 'compatible_with' });
    }
  }
  return [...required, ...compatible];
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

/** An attribute that is an address, such as the `to` of an import block. A `.tf.json` file has it in quotes. */
export function addressIn(body: Body, name: string): string {
  const text = body.attributes.get(name)?.text ?? '';
  return text.startsWith('"') ? text.slice(1, -1).replace(/\\(.)/g, '$1') : text;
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

/** Attributes replace those of the same name, and nested blocks replace all of the same type. Only `lifecycle` is merged. */
function override(base: Block, layer: Block): void {
  for (const [name, attribute] of layer.attributes) base.attributes.set(name, attribute);
  const [lifecycle] = blocksOf(base.blocks, 'lifecycle');
  const replacing: Block[] = [];
  for (const block of layer.blocks) {
    if (lifecycle && block.type === 'lifecycle') override(lifecycle, block);
    else replacing.push(block);
  }
  const kept = base.blocks.filter(({ type }) => blocksOf(replacing, type).length === 0);
  base.blocks.splice(0, base.blocks.length, ...kept, ...replacing);
}
