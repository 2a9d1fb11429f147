// Signs in with AWS's library, when plain keys are not enough. See sign-in-thread.ts.

import { readFileSync } from 'node:fs';
import { fromNodeProviderChain, fromTemporaryCredentials, fromWebToken } from '@aws-sdk/credential-providers';
import type { Env } from '../../model/engine.ts';
import { parseDuration } from '../../runtime/duration.ts';
import { serveSignIn } from '../sign-in-thread.ts';
import { connectionTo } from './connection.ts';
import type { AwsSignIn, Keys } from './credentials.ts';
import type { Role } from './settings.ts';

type RoleRequest = Parameters<typeof fromTemporaryCredentials>[0]['params'];

serveSignIn(signIn);

async function signIn({ settings, start, roles }: AwsSignIn, env: Env): Promise<Keys> {
  const region = settings.sts_region || settings.region;
  const endpoint = settings.endpoints?.sts;
  const requestHandler = await connectionTo(endpoint ?? `https://sts.${region}.amazonaws.com`, settings, env);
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
      const token = start.role.web_identity_token ?? readFileSync(file, 'utf8').trim();
      return assumeWithToken(token, roleRequest(start.role, env));
    }
    return fromNodeProviderChain({
      profile: start.profile,
      filepath: start.credentialsFile,
      configFilepath: start.configFile,
      roleAssumer: assumeRole,
      roleAssumerWithWebIdentity: (request) => assumeWithToken(request.WebIdentityToken, request),
      // This is for SSO, which has a region and an endpoint of its own.
      clientConfig: { requestHandler },
    })();
  };

  let keys = await firstKeys();
  for (const role of roles) keys = await assumeRole(keys, roleRequest(role, env));
  return keys;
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
