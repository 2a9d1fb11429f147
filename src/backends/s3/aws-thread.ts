// Signs in with AWS's library, when plain keys are not enough. See sign-in-thread.ts.

import {
  fromHttp,
  fromIni,
  fromInstanceMetadata,
  fromTemporaryCredentials,
  fromWebToken,
} from '@aws-sdk/credential-providers';
import type { Env } from '../../model/engine.ts';
import { parseDuration } from '../../runtime/duration.ts';
import { messageOf } from '../../runtime/failure.ts';
import { withRetries } from '../../runtime/network/retry.ts';
import { isTrue, readNamedText } from '../settings.ts';
import { serveSignIn } from '../sign-in-thread.ts';
import { anyConnection } from './connection.ts';
import type { AwsSignIn, Keys } from './credentials.ts';
import type { Role } from './settings.ts';

type RoleRequest = Parameters<typeof fromTemporaryCredentials>[0]['params'];

/** The engine's patience with a metadata service. The library's own is one try of one second. */
const METADATA = { timeout: 5000, retries: 2 };

serveSignIn(signIn);

async function signIn({ settings, start, roles }: AwsSignIn, env: Env): Promise<Keys> {
  const region = settings.sts_region || settings.region;
  const endpoint = settings.endpoints?.sts;
  const requestHandler = anyConnection(settings, env);
  const sts = { region, endpoint, requestHandler, ignoreConfiguredEndpointUrls: true };

  const assumeRole = (masterCredentials: Keys, params: RoleRequest): Promise<Keys> =>
    fromTemporaryCredentials({ masterCredentials, params, clientConfig: sts })();
  const assumeWithToken = (webIdentityToken: string, role: RoleRequest): Promise<Keys> =>
    fromWebToken({
      webIdentityToken,
      roleArn: role.RoleArn || (env.AWS_ROLE_ARN ?? ''),
      roleSessionName: role.RoleSessionName,
      durationSeconds: role.DurationSeconds,
      policy: role.Policy,
      policyArns: role.PolicyArns,
      clientConfig: sts,
    })();

  const firstKeys = async (): Promise<Keys> => {
    if (start.kind === 'keys') return start.keys;
    if (start.kind === 'web-identity') {
      const file = start.role.web_identity_token_file ?? env.AWS_WEB_IDENTITY_TOKEN_FILE ?? '';
      const token = start.role.web_identity_token ?? readNamedText(file, 'web_identity_token_file');
      return assumeWithToken(token, roleRequest(start.role, env));
    }
    if (start.kind === 'machine') return machineKeys(env);
    // A profile that fails is an error, and no reason to try another identity.
    const profileKeys = fromIni({
      profile: start.profile,
      filepath: start.credentialsFile,
      configFilepath: start.configFile,
      roleAssumer: assumeRole,
      roleAssumerWithWebIdentity: (request) => assumeWithToken(request.WebIdentityToken, request),
      // This is for SSO, which has a region and an endpoint of its own.
      clientConfig: { requestHandler },
      ...{ timeout: METADATA.timeout },
    });
    // This is the name of a failure of the metadata service, which a profile can have as its credential_source.
    return withRetries(
      () => profileKeys(),
      (error) => (error as Error).name === 'ProviderError',
      METADATA.retries,
    );
  };

  let keys = await firstKeys();
  for (const role of roles) keys = await assumeRole(keys, roleRequest(role, env));
  return keys;
}

function machineKeys(env: Env): Promise<Keys> {
  const inContainer = env.AWS_CONTAINER_CREDENTIALS_RELATIVE_URI || env.AWS_CONTAINER_CREDENTIALS_FULL_URI;
  if (!inContainer && isTrue(env.AWS_EC2_METADATA_DISABLED)) {
    throw new Error(
      'there are no keys and no profile, and skip_metadata_api_check or AWS_EC2_METADATA_DISABLED rules out an instance role',
    );
  }
  const from = inContainer ? fromHttp : fromInstanceMetadata;
  // The library's own retries leave out the request for a session token, so the whole exchange is repeated.
  const ask = (): Promise<Keys> => from({ timeout: METADATA.timeout, maxRetries: 0 })();
  return withRetries(ask, () => true, METADATA.retries).catch((error) => {
    throw new Error(`there are no keys and no profile, and the machine has no role to give (${messageOf(error)})`);
  });
}

function roleRequest(role: Role, env: Env): RoleRequest {
  return {
    RoleArn: role.role_arn ?? '',
    RoleSessionName: role.session_name ?? env.AWS_ROLE_SESSION_NAME ?? 'concourse-terraform',
    DurationSeconds: role.duration ? parseDuration(role.duration) / 1000 : undefined,
    ExternalId: role.external_id,
    Policy: role.policy,
    PolicyArns: role.policy_arns?.map((arn) => ({ arn })),
    SourceIdentity: role.source_identity,
    Tags: role.tags && Object.entries(role.tags).map(([Key, Value]) => ({ Key, Value: String(Value) })),
    TransitiveTagKeys: role.transitive_tag_keys && [...role.transitive_tag_keys],
  };
}
