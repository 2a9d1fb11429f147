import { isAbsolute } from 'node:path';
import { type Backend, hasWorkspaces } from '../backends/backend-type.ts';
import { backendSecrets } from '../backends/credentials.ts';
import { conceal } from '../concourse/log.ts';
import type { EngineKind } from '../engine/find.ts';
import { envName } from '../model/env-name.ts';
import { Failure } from '../runtime/failure.ts';
import { mapValues } from '../runtime/json.ts';
import { sourceProblems } from './actions.ts';
import type { OldStorage, SourceOptions } from './schema.ts';
import { type Problem, validate } from './validate.ts';

/** Where a resource keeps its environments, and how to reach them. */
export interface Source {
  readonly backend: Backend;
  readonly planStore: Backend | undefined;
  readonly oldStorage: OldStorage | undefined;
  readonly engine: EngineKind;
  readonly enginePath: string | undefined;
  readonly env: Readonly<Record<string, string>>;
  readonly encryptionKeys: readonly string[];
  readonly keep: number;
  readonly track: 'all' | 'plans' | 'states';
  readonly envName: string | undefined;
  readonly envPattern: string | undefined;
}

/** Validates `source` and adds the step's own `env` and `engine_path`. From here on its secrets are concealed. */
export function resolveSource(given: unknown, step: Pick<SourceOptions, 'env' | 'engine_path'> = {}): Source {
  const options = validate('source', given);
  refuse(sourceProblems(options));
  const backend = resolveBackend(options, 'source');
  const planStore = options.plan_store && resolveBackend(options.plan_store, 'source.plan_store');
  if (!hasWorkspaces(planStore ?? backend)) {
    throw new Failure(
      `The ${(planStore ?? backend).type} backend has no workspaces to keep plans and history in. ` +
        'Set source.plan_store to a backend that has them, such as s3 or pg.',
    );
  }
  if (options.env_pattern) needWorkspaces(backend, 'env_pattern');

  const env = mapValues({ ...options.env, ...step.env }, String);
  const encryptionKeys = [options.encryption_key ?? []].flat();
  conceal([backend, planStore ?? backend].flatMap((each) => backendSecrets(each, env)));
  conceal([...encryptionKeys, options.migrated_from_storage?.secret_access_key ?? '']);
  return {
    backend,
    planStore,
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

export function refuse(problems: readonly Problem[]): void {
  if (problems.length > 0) throw new Failure(problems.map(({ message }) => message).join('\n'));
}

export function needWorkspaces(backend: Backend, option: string): void {
  if (hasWorkspaces(backend)) return;
  throw new Failure(`${option} needs several environments, and the ${backend.type} backend holds only one state.`);
}

function resolveBackend(options: Pick<SourceOptions, 'backend_type' | 'backend_config'>, place: string): Backend {
  const { backend_type: type = 'local', backend_config: config = {} } = options;
  if (type === 'remote' || type === 'cloud') {
    throw new Failure(
      `The ${type} backend cannot work here: it makes and keeps plans on its own server, so there is no plan file ` +
        'to store, review and apply. Use a backend that only holds state, such as s3, gcs, azurerm or pg.',
    );
  }
  for (const key of type === 's3' ? ['bucket', 'key'] : []) {
    if (!config[key]) throw new Failure(`${place}.backend_config needs "${key}" for the s3 backend.`);
  }
  if (type !== 'local') return { type, config };

  if (process.env.ATC_EXTERNAL_URL) {
    throw new Failure(
      "The local backend cannot be used in Concourse: the state would be lost with the container's disk. " +
        `Set ${place}.backend_type to one that lasts, such as s3, gcs, azurerm or pg.`,
    );
  }
  if (typeof config.path !== 'string' || !isAbsolute(config.path)) {
    throw new Failure(`Set ${place}.backend_type, or give the local backend an absolute path in backend_config.path.`);
  }
  return { type, config: { workspace_dir: `${config.path}.d`, ...config } };
}
