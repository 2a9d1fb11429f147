// What a root module's source says before any `init`: where its state is, whose states it reads, and which files.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { UNKNOWN } from '../../../config/expression-parts.ts';
import { configurationFiles, type ModuleCall, wordOf } from '../../../config/modules.ts';
import { ownValues } from '../../../config/root-module.ts';
import type { Block, Body } from '../../../config/scanner.ts';
import type { BackendSettings, EngineKind } from '../../../model/engine.ts';
import { type Fields, jsonIn } from '../../../runtime/json.ts';
import { type Bindings, evaluate, orUnknown, textsOf, type Value } from './expression.ts';
import { FilesRead } from './files-read.ts';
import { callFunction } from './functions.ts';
import { type Visit, walkModules } from './modules.ts';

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
  const remoteStates: RemoteState[] = [];
  const unsetVariables: string[] = [];

  const visit: Visit = (prefix, block, value) => {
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
  const files = new FilesRead(repository, root);
  walkModules({ root, engine, variables, calls, call: files.call }, visit);
  const usesWorkspaces = configurationFiles(root, engine).some((name) =>
    /^[^#\n]*\b(terraform|tofu)\.workspace\b/m.test(readFileSync(join(root, name), 'utf8')),
  );
  return { backend, remoteStates, filesRead: [...files.paths], unsetVariables, usesWorkspaces };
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
  const bindings: Bindings = {
    lookUp: (name) => [/^(true|false)$/.test(name) ? name : UNKNOWN],
    call: (name, args) => callFunction(name, args, cwd),
  };
  return plain(orUnknown(() => evaluate(text, bindings)));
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
