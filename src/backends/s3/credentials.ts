import type { Env } from '../../model/engine.ts';
import { Failure, messageOf } from '../../runtime/failure.ts';
import { scratchFile } from '../../runtime/scratch.ts';
import { signInOnThread } from '../sign-in-thread.ts';
import { joined, sharedFiles, signingProfile } from './profile.ts';
import type { Role, S3Settings } from './settings.ts';

export interface Keys {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string;
  readonly expiration?: Date;
}

/** Where the first keys come from. The machine's role is a container's, or else an instance's. */
type Start =
  | { readonly kind: 'keys'; readonly keys: Keys }
  | { readonly kind: 'web-identity'; readonly role: Role }
  | { readonly kind: 'machine' }
  | {
      readonly kind: 'profile';
      readonly profile: string;
      readonly credentialsFile: string;
      readonly configFile: string;
    };

export interface AwsSignIn {
  readonly settings: S3Settings;
  readonly start: Start;
  /** Each is assumed with the keys of the one before. */
  readonly roles: readonly Role[];
}

/** Signs in as the s3 backend does. The S3 client calls a function again when its keys are about to expire. */
export function credentialsFor(settings: S3Settings, env: Env): Keys | (() => Promise<Keys>) {
  const start = startOf(settings, env);
  const roles = [settings.assume_role ?? olderRole(settings)].flat().filter((role) => role.role_arn);
  if (start.kind === 'keys' && roles.length === 0) return start.keys;
  const request = { settings, start, roles };
  return () =>
    signInOnThread<AwsSignIn, Keys>('aws-thread', request, libraryEnv(request, env)).catch((error) => {
      throw new Failure(`Could not get credentials for S3: ${messageOf(error)}. Check backend_config and env.`);
    });
}

/** The settings from before `assume_role`, which OpenTofu still takes. */
function olderRole(settings: S3Settings): Role {
  const seconds = settings.assume_role_duration_seconds;
  return {
    role_arn: settings.role_arn,
    session_name: settings.session_name,
    external_id: settings.external_id,
    duration: seconds ? `${seconds}s` : undefined,
    policy: settings.assume_role_policy,
    policy_arns: settings.assume_role_policy_arns,
    tags: settings.assume_role_tags,
    transitive_tag_keys: settings.assume_role_transitive_tag_keys,
  };
}

/** Adds the settings that AWS's library takes only from its environment. */
function libraryEnv({ settings, start }: AwsSignIn, env: Env): Env {
  const metadata =
    settings.ec2_metadata_service_endpoint || env.AWS_EC2_METADATA_SERVICE_ENDPOINT || env.AWS_METADATA_URL;
  const { ec2_metadata_service_endpoint_mode: mode, skip_metadata_api_check: skip } = settings;
  const sso = settings.endpoints?.sso;
  // For SSO the library forgets which file it was given. Otherwise credential_process must see the user's own value.
  const mayUseSso = start.kind === 'profile' && /^\s*sso_/m.test(joined([start.configFile]));
  return {
    ...env,
    ...(metadata && { AWS_EC2_METADATA_SERVICE_ENDPOINT: metadata }),
    ...(mode && { AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE: mode }),
    ...(start.kind === 'machine' && skip !== undefined && { AWS_EC2_METADATA_DISABLED: String(skip) }),
    ...(sso && { AWS_ENDPOINT_URL_SSO: sso, AWS_IGNORE_CONFIGURED_ENDPOINT_URLS: 'false' }),
    ...(mayUseSso && { AWS_CONFIG_FILE: start.configFile }),
  };
}

function startOf(settings: S3Settings, env: Env): Start {
  const role = settings.assume_role_with_web_identity;
  if (role) return { kind: 'web-identity', role };
  const keys = plainKeys(settings, env);
  if (keys) return { kind: 'keys', keys };
  // A token file in the environment beats AWS_PROFILE, as in the engine.
  if (!settings.profile && env.AWS_WEB_IDENTITY_TOKEN_FILE) return { kind: 'web-identity', role: {} };
  const profile = signingProfile(settings, env);
  if (!profile) return { kind: 'machine' };
  const files = sharedFiles(settings, env);
  const asOne = (paths: string[]): string =>
    paths.length > 1 ? scratchFile('aws', joined(paths)) : (paths[0] ?? '/dev/null');
  return {
    kind: 'profile',
    profile,
    credentialsFile: asOne(files.credentials),
    configFile: asOne(files.config),
  };
}

/** Keys in the environment beat AWS_PROFILE, as in the engine. The SDK alone would take the profile. */
function plainKeys({ access_key, secret_key, token, profile }: S3Settings, env: Env): Keys | undefined {
  const fromSettings = Boolean(access_key || profile);
  const id = fromSettings ? access_key : env.AWS_ACCESS_KEY_ID || env.AWS_ACCESS_KEY;
  const secret = fromSettings ? secret_key : env.AWS_SECRET_ACCESS_KEY || env.AWS_SECRET_KEY;
  const sessionToken = fromSettings ? token : env.AWS_SESSION_TOKEN;
  if (!id || !secret) return undefined;
  return { accessKeyId: String(id).trim(), secretAccessKey: String(secret).trim(), sessionToken: sessionToken?.trim() };
}
