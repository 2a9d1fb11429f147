// What a root module's source says before any `init`: where its state is, whose states it reads, and which files.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { BackendSettings, EngineKind } from '../model/engine.ts';
import { type Fields, jsonIn } from '../runtime/json.ts';
import { evaluate, orUnknown, type Scope, textsOf, UNKNOWN, type Value } from './expression.ts';
import { callFunction } from './functions.ts';
import { collectModulePaths, type Planned } from './module-paths.ts';
import { configurationFiles, type ModuleCall, wordOf } from './modules.ts';
import { PathCollector } from './named-paths.ts';
import { ownValues } from './root-module.ts';
import type { Block, Body } from './scanner.ts';

/** A `terraform_remote_state`. Each setting has every value that it may take. */
export interface RemoteState {
  readonly address: string;
  readonly types: readonly string[];
  readonly workspaces: readonly string[];
  /** Empty for a setting that is not given. */
  setting(key: string): string[];
}

export interface Outline {
  /** A `cloud` block counts as a backend of that type. Text that could not be worked out holds UNKNOWN. */
  readonly backend: BackendSettings | undefined;
  readonly remoteStates: readonly RemoteState[];
  /** What functions such as `file` read, relative to the repository. */
  readonly filesRead: readonly string[];
  /** Those that have no default, and no value in an automatic variables file. */
  readonly unsetVariables: readonly string[];
  /** Whether the root module asks for the name of its workspace. */
  readonly usesWorkspaces: boolean;
}

/** `calls` has the root module first, and then the local modules. */
export function outlineOf(repository: string, calls: readonly ModuleCall[], engine: EngineKind): Outline {
  const root = calls[0]?.dir ?? repository;
  const variables = Object.fromEntries(
    ownValues(root, engine).flatMap(({ name, form, text }) =>
      text === '' ? [] : [[name, form === 'json' ? jsonIn(text) : constant(text, root)]],
    ),
  );
  let backend: Outline['backend'];
  const [remoteStates, unsetVariables] = [[] as RemoteState[], [] as string[]];

  const visit: Planned['visit'] = (prefix, block, value) => {
    const [label = '', name] = block.labels;
    if (prefix === '' && block.type === 'variable' && !Object.hasOwn(variables, label)) unsetVariables.push(label);
    // Override files come last, and replace the backend whole.
    for (const inner of prefix === '' && block.type === 'terraform' ? block.blocks : []) {
      if (isBackendBlock(inner)) backend = { type: inner.labels[0] ?? inner.type, config: settingsOf(inner, value) };
    }
    if (block.type !== 'data' || label !== 'terraform_remote_state' || wordOf(block, 'count') === '0') return;
    const config = value(block, 'config');
    remoteStates.push({
      address: `${prefix}data.${label}.${name}`,
      types: textsOf(value(block, 'backend')),
      workspaces: textsOf(value(block, 'workspace')),
      setting: (key) => config.flatMap((each) => (typeof each === 'string' ? [UNKNOWN] : textsOf(each.get(key)))),
    });
  };
  const paths = new PathCollector(repository);
  collectModulePaths(
    { root, engine, workspace: 'default', variables, resources: undefined, calls, onlyFunctions: true, visit },
    paths,
  );
  const filesRead = paths.paths().flatMap(({ path, use }) => (use === 'function' ? [path] : []));
  const usesWorkspaces = configurationFiles(root, engine).some((name) =>
    /^[^#\n]*\b(terraform|tofu)\.workspace\b/m.test(readFileSync(join(root, name), 'utf8')),
  );
  return { backend, remoteStates, filesRead: [...new Set(filesRead)], unsetVariables, usesWorkspaces };
}

export function isBackendBlock({ type }: Block): boolean {
  return type === 'backend' || type === 'cloud';
}

/** A nested block, such as `assume_role` on older engines, becomes a map. */
function settingsOf(body: Body, value: (body: Body, name: string) => Value): Fields {
  const own = [...body.attributes].map(([name, { text }]) => {
    const isBare = /^(true|false|\d{1,15})$/.test(text.trim());
    return [name, isBare ? JSON.parse(text.trim().replace(/^0+(?=\d)/, '')) : plain(value(body, name))];
  });
  const nested = body.blocks.map((block) => [block.type, settingsOf(block, value)]);
  return Object.fromEntries([...own, ...nested].filter(([, setting]) => setting !== null));
}

/** The value of an expression in a default or a variables file, where nothing can be referred to. */
function constant(text: string, cwd: string): unknown {
  const scope: Scope = {
    lookUp: (name) => [/^(true|false)$/.test(name) ? name : UNKNOWN],
    call: (name, args) => callFunction(name, args, cwd),
  };
  return plain(orUnknown(() => evaluate(text, scope)));
}

/** Null for null, and for an empty collection, of which we cannot tell whether it is a list or a map. */
function plain([first, ...others]: Value): unknown {
  if (others.length > 0) return UNKNOWN;
  if (typeof first !== 'object') return first ?? null;
  const members = [...first.keys()].map((key) => [key, plain(first.get(key) ?? [])] as const);
  if (members.length === 0) return null;
  if (members.some(([key]) => key.includes(UNKNOWN))) return UNKNOWN;
  return members.every(([key], index) => key === String(index))
    ? members.map(([, member]) => member)
    : Object.fromEntries(members);
}
