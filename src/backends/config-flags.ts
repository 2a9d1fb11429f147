import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { scanHcl } from '../config/scanner.ts';
import { backendConfigFlags, refusal } from '../engine/user-flags.ts';
import type { BackendSettings, Env } from '../model/engine.ts';
import { readEngineFile } from '../runtime/files.ts';
import { backendSecrets } from './credentials.ts';
import { typeOf } from './registry.ts';

/**
 * Only the engine sees a `-backend-config` in `TF_CLI_ARGS*`, and `backend_config` wins over it. Refuses one that would
 * be overruled, point the engine at another state than the one we read, or put a secret into a stored plan.
 */
export function assertConfigFlags(backend: BackendSettings, env: Env, dir: string, planIsStored: boolean): void {
  const { open, identity } = typeOf(backend);
  for (const flag of backendConfigFlags(env)) {
    const [given = '', value] = (flag.value ?? '').split(/=(.*)/s);
    for (const [key, text] of value === undefined ? settingsIn(resolve(dir, given)) : [[given, value] as const]) {
      const own = backend.config[key] ?? undefined;
      const overruled = own !== undefined && typeof own !== 'object' && value !== undefined && String(own) !== value;
      const unseen = open && (identity.includes(key) || key.includes('endpoint'));
      const stored = planIsStored && backendSecrets({ type: backend.type, config: { [key]: text } }, {}).length > 0;
      if (own === undefined ? unseen || stored : overruled) throw refusal(flag, `Set ${key} only in backend_config.`);
    }
  }
}

/** The engine reports a file that is missing. */
function settingsIn(file: string): (readonly [string, string])[] {
  if (!existsSync(file)) return [];
  const content = readEngineFile(file);
  if (file.endsWith('.json'))
    return [...content.matchAll(/"(\w+)"\s*:\s*("[^"]*")?/g)].map(([, key = '', text = '']) => [key, text]);
  return [...scanHcl(content, file).attributes].map(([key, { text }]) => [key, text]);
}
