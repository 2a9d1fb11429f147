import type { BackendConfig, BackendSettings, BackendSetup, Env } from '../model/engine.ts';
import { digest } from '../runtime/digest.ts';
import { Failure } from '../runtime/failure.ts';
import { canonicalJson, isMap, leavesOf } from '../runtime/json.ts';
import { marksSecret } from '../secrets/names.ts';
import { EMBEDDED_PASSWORD, passwordsIn } from '../secrets/sources.ts';
import type { CredentialOptions } from './backend-type.ts';
import { typeOf } from './registry.ts';

const SECRET_NAME = /(^|_)(password|token|secret_key|private_key)$/;
/** Stored plans hold a digest of these settings in this order, so the list never changes. Other settings follow it. */
const IDENTITY_ORDER =
  'bucket key prefix workspace_key_prefix path schema_name container_name storage_account_name secret_suffix namespace address conn_str'.split(
    ' ',
  );

/**
 * The engine copies the backend's settings into a plan, and uses that copy at the apply. So for a plan that is stored,
 * credentials go through the environment or a file: they stay out of the plan, and can be rotated before it is applied.
 */
export function withoutCredentials(
  backend: BackendSettings,
  userEnv: Env,
  options: CredentialOptions = {},
): BackendSetup {
  const { secrets, rotating, moveCredentials } = typeOf(backend);
  const moved = moveCredentials(backend.config, userEnv, options);
  const config = { ...moved.config };
  const env = { ...moved.env };
  for (const [key, variable] of Object.entries({ ...secrets, ...rotating })) {
    if (config[key] === undefined || config[key] !== backend.config[key]) continue;
    env[variable] = String(config[key]);
    if (userEnv[variable] && userEnv[variable] !== env[variable]) {
      throw new Failure(
        `backend_config.${key} must reach the backend as ${variable} to stay out of the stored plan, but env sets ` +
          `${variable} to something else. Give the provider its credential through a variable instead.`,
      );
    }
    delete config[key];
  }
  return { ...moved, type: backend.type, config, env };
}

/** The backend's secrets, whether they came in its settings or in `env`. */
export function backendSecrets(backend: BackendSettings, env: Env): string[] {
  const { secrets, rotating, secretEnv } = typeOf(backend);
  const secretsIn = (key: string, value: unknown): string[] => {
    if (isMap(value)) {
      if (key === 'headers' || key === 'env') return leavesOf(value);
      return Object.entries(value).flatMap(([inner, item]) => secretsIn(inner, item));
    }
    if (typeof value !== 'string' || value === '') return [];
    return key in secrets || SECRET_NAME.test(key) ? [value] : passwordsIn(value);
  };
  return [
    ...Object.entries(backend.config).flatMap(([key, value]) => secretsIn(key, value)),
    ...Object.entries({ ...secrets, ...rotating }).flatMap(([key, variable]) => secretsIn(key, env[variable])),
    ...leavesOf(secretEnv(backend.config).map((variable) => env[variable])),
  ];
}

/** A token in the place of an address's user, in its query, or among a command's arguments. */
const EMBEDDED_TOKEN =
  /^https?:\/\/[^/\s]*@|[?&][\w-]*(token|sig|key|secret|auth)[\w-]*=|password\s*=|^--?[\w-]*(token|secret|password)/i;

/** Whether a setting belongs in a credential manager, and not in a pipeline's file. `path` leads to it through maps. */
export function isCredential(type: string, path: readonly string[], value: unknown): boolean {
  const config = path.reduceRight((inner, key) => ({ [key]: inner }), value) as BackendConfig;
  const { keyIds, identity } = typeOf({ type });
  const name = path.at(-1) ?? '';
  const texts = leavesOf(value).filter((text) => !/^(true|false|)$/.test(text));
  const isNamedSo = keyIds.includes(name) || (marksSecret(name) && !identity.includes(name) && !/(^|_)kms_/.test(name));
  return (
    texts.some((text) => isNamedSo || EMBEDDED_TOKEN.test(text)) || backendSecrets({ type, config }, {}).length > 0
  );
}

/** Tells one backend from another without revealing anything, and stays the same when credentials rotate. */
export function backendId(backend: BackendSettings): string {
  const known = typeOf(backend).identity;
  const identity = known.length > 0 ? known : IDENTITY_ORDER;
  const values = [...new Set([...IDENTITY_ORDER, ...identity])].map((key) =>
    identity.includes(key) ? String(backend.config[key] ?? '').replace(EMBEDDED_PASSWORD, '://') : '',
  );
  return digest(canonicalJson([backend.type, values])).slice(0, 16);
}
