import { readFileSync } from 'node:fs';
import type { S3ClientConfig } from '@aws-sdk/client-s3';
import type { Env } from '../../model/engine.ts';
import { parseDuration } from '../../runtime/duration.ts';
import { scratchFile } from '../../runtime/scratch.ts';
import { connectionTo } from './connection.ts';
import { joined, profileName, sharedFiles } from './profile.ts';
import type { Role, S3Settings } from './settings.ts';

type Credentials = NonNullable<S3ClientConfig['credentials']>;

/** Signs in as the s3 backend does: web identity or keys or the default chain, and then each role in turn. */
export async function credentialsFor(settings: S3Settings, env: Env): Promise<Credentials> {
  const keys = plainKeys(settings, env);
  const { role_arn, session_name, external_id, assume_role_policy: policy } = settings;
  const roles = [settings.assume_role ?? { role_arn, session_name, external_id, policy }]
    .flat()
    .filter((role) => role.role_arn);
  // A token file in the environment beats AWS_PROFILE, as in the engine.
  const fromEnv: Role | undefined = !keys && !settings.profile && env.AWS_WEB_IDENTITY_TOKEN_FILE ? {} : undefined;
  const identity = settings.assume_role_with_web_identity ?? fromEnv;
  if (keys && roles.length === 0 && !identity) return keys;

  const providers = await import('./credential-providers.ts');
  const region = settings.sts_region || settings.region;
  const endpoint = settings.endpoints?.sts;
  const requestHandler = await connectionTo(endpoint ?? `https://sts.${region}.amazonaws.com`, settings);
  const clientConfig = { region, endpoint, requestHandler, ignoreConfiguredEndpointUrls: true };
  const files = sharedFiles(settings, env);
  const asOne = (paths: string[]): string =>
    paths.length > 1 ? scratchFile('aws', joined(paths)) : (paths[0] ?? '/dev/null');

  let credentials: Credentials =
    keys ??
    providers.fromNodeProviderChain({
      profile: profileName(settings, env),
      filepath: asOne(files.credentials),
      configFilepath: asOne(files.config),
      clientConfig,
    });
  if (identity) {
    const file = identity.web_identity_token_file ?? env.AWS_WEB_IDENTITY_TOKEN_FILE ?? '';
    const { RoleArn, RoleSessionName, DurationSeconds, Policy, PolicyArns } = roleRequest(identity);
    credentials = () =>
      providers.fromWebToken({
        roleArn: RoleArn || (env.AWS_ROLE_ARN ?? ''),
        roleSessionName: RoleSessionName,
        durationSeconds: DurationSeconds,
        policy: Policy,
        policyArns: PolicyArns,
        webIdentityToken: identity.web_identity_token ?? readFileSync(file, 'utf8').trim(),
        clientConfig,
      })();
  }
  for (const role of roles) {
    const params = roleRequest(role);
    credentials = providers.fromTemporaryCredentials({ masterCredentials: credentials, params, clientConfig });
  }
  return credentials;
}

/** Keys in the environment beat AWS_PROFILE, as in the engine. The SDK alone would take the profile. */
function plainKeys({ access_key, secret_key, token, profile }: S3Settings, env: Env): Credentials | undefined {
  const fromSettings = Boolean(access_key || profile);
  const id = fromSettings ? access_key : env.AWS_ACCESS_KEY_ID || env.AWS_ACCESS_KEY;
  const secret = fromSettings ? secret_key : env.AWS_SECRET_ACCESS_KEY || env.AWS_SECRET_KEY;
  const sessionToken = fromSettings ? token : env.AWS_SESSION_TOKEN;
  if (!id || !secret) return undefined;
  return { accessKeyId: String(id).trim(), secretAccessKey: String(secret).trim(), sessionToken: sessionToken?.trim() };
}

function roleRequest(role: Role) {
  return {
    RoleArn: role.role_arn ?? '',
    RoleSessionName: role.session_name ?? process.env.AWS_ROLE_SESSION_NAME ?? 'concourse-terraform',
    DurationSeconds: role.duration ? parseDuration(role.duration) / 1000 : undefined,
    ExternalId: role.external_id,
    Policy: role.policy,
    PolicyArns: role.policy_arns?.map((arn) => ({ arn })),
    SourceIdentity: role.source_identity,
    Tags: role.tags && Object.entries(role.tags).map(([Key, Value]) => ({ Key, Value: String(Value) })),
    TransitiveTagKeys: role.transitive_tag_keys && [...role.transitive_tag_keys],
  };
}
