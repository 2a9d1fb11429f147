import type { Env } from '../../model/engine.ts';
import { Failure, messageOf } from '../../runtime/failure.ts';
import { scratchFile } from '../../runtime/scratch.ts';
import { signInOnThread } from '../sign-in-thread.ts';
import { joined, profileName, sharedFiles } from './profile.ts';
import type { Role, S3Settings } from './settings.ts';

export interface Keys {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string;
  readonly expiration?: Date;
}

/** Where the first keys come from. The default chain tries a profile, a container's role and an instance's. */
type Start =
  | { readonly kind: 'keys'; readonly keys: Keys }
  | { readonly kind: 'web-identity'; readonly role: Role }
  | { readonly kind: 'chain'; readonly profile: string; readonly credentialsFile: string; readonly configFile: string };

export interface AwsSignIn {
  readonly settings: S3Settings;
  readonly start: Start;
  /** Each is assumed with the keys of the one before. */
  readonly roles: readonly Role[];
}

/** Signs in as the s3 backend does. The S3 client calls a function again when its keys are about to expire. */
export function credentialsFor(settings: S3Settings, env: Env): Keys | (() => Promise<Keys>) {
  const start = startOf(settings, env);
  const { role_arn, session_name, external_id, assume_role_policy: policy } = settings;
  const roles = [settings.assume_role ?? { role_arn, session_name, external_id, policy }]
    .flat()
    .filter((role) => role.role_arn);
  if (start.kind === 'keys' && roles.length === 0) return start.keys;

  const metadata =
    settings.ec2_metadata_service_endpoint || env.AWS_EC2_METADATA_SERVICE_ENDPOINT || env.AWS_METADATA_URL;
  const libraryEnv = metadata ? { ...env, AWS_EC2_METADATA_SERVICE_ENDPOINT: metadata } : env;
  return () =>
    signInOnThread<AwsSignIn, Keys>('aws-thread', { settings, start, roles }, libraryEnv).catch((error) => {
      throw new Failure(`Could not get credentials for S3: ${messageOf(error)}. Check backend_config and env.`);
    });
}

function startOf(settings: S3Settings, env: Env): Start {
  const role = settings.assume_role_with_web_identity;
  if (role) return { kind: 'web-identity', role };
  const keys = plainKeys(settings, env);
  if (keys) return { kind: 'keys', keys };
  // A token file in the environment beats AWS_PROFILE, as in the engine.
  if (!settings.profile && env.AWS_WEB_IDENTITY_TOKEN_FILE) return { kind: 'web-identity', role: {} };
  const files = sharedFiles(settings, env);
  const asOne = (paths: string[]): string =>
    paths.length > 1 ? scratchFile('aws', joined(paths)) : (paths[0] ?? '/dev/null');
  return {
    kind: 'chain',
    profile: profileName(settings, env),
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
