import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { EngineKind } from '../model/engine.ts';
import { fileText } from '../runtime/files.ts';
import { assertJsonWithinLimits } from '../runtime/json.ts';
import { blocksOf, readModule, wordOf } from './modules.ts';
import { scanHcl } from './scanner.ts';

/** What we need to know about a root module before the plan, or cannot get from the plan's JSON. */
export interface RootModule {
  readonly variables: ReadonlyMap<
    string,
    { readonly sensitive: boolean; readonly ephemeral: boolean; readonly type?: string | undefined }
  >;
  /** Variables that `terraform.tfvars` or an `*.auto.tfvars` file sets. */
  readonly autoVariables: ReadonlySet<string>;
  /** The `to` of its import blocks. */
  readonly imports: readonly string[];
  readonly encryptsState: boolean;
  /** Whether it has any of OpenTofu's encryption settings, which may use variables. */
  readonly encrypts: boolean;
}

export function readRootModule(dir: string, engine: EngineKind): RootModule {
  const blocks = readModule(dir, engine);
  const encryption = blocksOf(blocks, 'terraform').flatMap((block) => blocksOf(block.blocks, 'encryption'));
  return {
    variables: new Map(
      blocksOf(blocks, 'variable').map((block) => [
        block.labels[0] ?? '',
        {
          sensitive: wordOf(block, 'sensitive') === 'true',
          ephemeral: wordOf(block, 'ephemeral') === 'true',
          type: block.attributes.get('type')?.text,
        },
      ]),
    ),
    autoVariables: new Set(readdirSync(dir).flatMap((name) => autoVariablesIn(dir, name))),
    imports: blocksOf(blocks, 'import').map((block) => {
      const to = block.attributes.get('to')?.text ?? '';
      return to.startsWith('"') ? to.slice(1, -1).replace(/\\(.)/g, '$1') : to;
    }),
    encryptsState: encryption.some((block) => blocksOf(block.blocks, 'state').length > 0),
    encrypts: encryption.length > 0,
  };
}

function autoVariablesIn(dir: string, name: string): string[] {
  if (!/(^terraform|\.auto)\.tfvars(\.json)?$/.test(name)) return [];
  const text = fileText(join(dir, name), name);
  if (!name.endsWith('.json')) return [...scanHcl(text, name).attributes.keys()];
  assertJsonWithinLimits(text, name);
  try {
    return Object.keys(JSON.parse(text));
  } catch {
    // The engine reports the fault, with its line.
    return [];
  }
}
