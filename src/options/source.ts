import type { BackendSettings, EngineKind } from '../model/engine.ts';
import { envName } from '../model/env-name.ts';
import { mapValues } from '../runtime/json.ts';
import { conceal } from '../secrets/mask.ts';
import { secretsByName } from '../secrets/sources.ts';
import { type Problem, refuse } from './problem.ts';
import type { OldStorageOptions, SourceOptions } from './schema.ts';
import { validate } from './validate.ts';

/** Where a resource keeps its environments, and how to reach them. */
export interface Source {
  readonly backend: BackendSettings;
  readonly planStore: BackendSettings | undefined;
  readonly oldStorage: OldStorageOptions | undefined;
  readonly engine: EngineKind;
  readonly enginePath: string | undefined;
  readonly env: Readonly<Record<string, string>>;
  readonly encryptionKeys: readonly string[];
  readonly keep: number;
  readonly track: 'all' | 'plans' | 'states';
  readonly envName: string | undefined;
  readonly envPattern: string | undefined;
}

/** Validates `source` and adds the step's own `env` and `engine_path`. `resolveBackends` checks the backend's own settings. */
export function resolveSource(given: unknown, step: Pick<SourceOptions, 'env' | 'engine_path'> = {}): Source {
  const options = validate('source', given);
  refuse(sourceProblems(options));
  const env = mapValues({ ...options.env, ...step.env }, String);
  const encryptionKeys = [options.encryption_key ?? []].flat();

  conceal(secretsByName([env, options.env, { ...process.env }]));
  conceal([...encryptionKeys, options.migrated_from_storage?.secret_access_key ?? '']);
  return {
    backend: backendOf(options),
    planStore: options.plan_store && backendOf(options.plan_store),
    oldStorage: options.migrated_from_storage,
    engine: options.engine ?? 'terraform',
    enginePath: step.engine_path ?? options.engine_path,
    env,
    encryptionKeys,
    keep: options.keep ?? 20,
    track: options.track ?? 'all',
    envName: options.env_name === undefined ? undefined : envName(options.env_name),
    envPattern: options.env_pattern,
  };
}

export function sourceProblems(source: SourceOptions): Problem[] {
  if (source.env_name === undefined || source.env_pattern === undefined) return [];
  return [{ path: ['env_pattern'], message: 'source.env_name and source.env_pattern exclude each other.' }];
}

function backendOf(options: Pick<SourceOptions, 'backend_type' | 'backend_config'>): BackendSettings {
  return { type: options.backend_type ?? 'local', config: options.backend_config ?? {} };
}
