import { existsSync } from 'node:fs';
import type { BackendConfig, Env } from '../../model/engine.ts';
import { Failure, messageOf } from '../../runtime/failure.ts';
import { isMap, jsonIn } from '../../runtime/json.ts';
import { type Headers, Rest } from '../../runtime/network/rest.ts';
import { atHome, readNamedText, settingsOf } from '../settings.ts';
import { signInOnThread } from '../sign-in-thread.ts';
import { renewing, type Token } from './client.ts';
import type { CredentialsFile, GoogleSignIn } from './google-library.ts';

const STORAGE_SCOPE = 'https://www.googleapis.com/auth/devstorage.read_write';
const CLOUD_SCOPE = 'https://www.googleapis.com/auth/cloud-platform';

type Tokens = () => Promise<string>;

/** Signs in as the gcs backend does: by a token, a credentials file or the metadata server, and then impersonates. */
export function googleSignIn(config: BackendConfig, env: Env): () => Promise<Headers> {
  const setting = settingsOf(config, env);
  const rest = new Rest(env);
  const token = setting('access_token', 'GOOGLE_OAUTH_ACCESS_TOKEN').trim();
  const file = token ? undefined : credentialsFile(config, env);
  const account = setting(
    'impersonate_service_account',
    'GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT',
    'GOOGLE_IMPERSONATE_SERVICE_ACCOUNT',
  );
  const scope = account ? CLOUD_SCOPE : STORAGE_SCOPE;
  let tokens: Tokens = async () => token;
  if (!token) tokens = file ? fromFile(file, scope, rest, env) : fromMetadataServer(rest, env);
  if (account) {
    const nameOf = (email: unknown): string => `projects/-/serviceAccounts/${email}`;
    const delegates = [config.impersonate_service_account_delegates ?? []].flat().map(nameOf);
    const url = `https://iamcredentials.googleapis.com/v1/${nameOf(account)}:generateAccessToken`;
    tokens = impersonating(tokens, url, delegates, STORAGE_SCOPE, rest);
  }
  const project = env.GOOGLE_CLOUD_QUOTA_PROJECT || (account ? undefined : file?.quota_project_id);
  return async () => ({
    authorization: `Bearer ${await tokens()}`,
    ...(project && { 'x-goog-user-project': project }),
  });
}

function credentialsFile(config: BackendConfig, env: Env): CredentialsFile | undefined {
  const variables = ['GOOGLE_BACKEND_CREDENTIALS', 'GOOGLE_CREDENTIALS', 'GOOGLE_APPLICATION_CREDENTIALS'];
  const usual = atHome('~/.config/gcloud/application_default_credentials.json', env);
  const given = settingsOf(config, env)('credentials', ...variables) || (existsSync(usual) && usual);
  if (!given) return undefined;
  const inline = given.trimStart().startsWith('{');
  const file = jsonIn(inline ? given.trim() : readNamedText(atHome(given, env), 'credentials'));
  if (isMap(file)) return file;
  throw new Failure("The backend's credentials are not valid JSON. Give the whole key file, or its path.");
}

function fromFile(file: CredentialsFile, scope: string, rest: Rest, env: Env): Tokens {
  const { source_credentials: source, service_account_impersonation_url: url = '', delegates = [] } = file;
  if (source) return impersonating(fromFile(source, CLOUD_SCOPE, rest, env), url, delegates, scope, rest);
  return renewing(async () => {
    try {
      if (file.type === 'external_account') {
        return await signInOnThread<GoogleSignIn, Token>('google-thread', { file, scope }, env);
      }
      return await (await import('./google-library.ts')).libraryToken({ file, scope }, rest);
    } catch (error) {
      throw new Failure(`Could not sign in to Google Cloud: ${messageOf(error)}. Check the backend's credentials.`);
    }
  });
}

/** Serves a VM's service account, and workload identity on GKE. */
function fromMetadataServer(rest: Rest, env: Env): Tokens {
  return renewing(async () => {
    const reply = await rest.json<{ access_token: string; expires_in: number }>({
      doing: 'get a token from the metadata server, as backend_config and env hold no credentials for Google Cloud',
      url: `http://${env.GCE_METADATA_HOST || '169.254.169.254'}/computeMetadata/v1/instance/service-accounts/default/token`,
      headers: { 'metadata-flavor': 'Google' },
      local: true,
    });
    return { value: reply.access_token, seconds: reply.expires_in };
  });
}

function impersonating(source: Tokens, url: string, delegates: readonly string[], scope: string, rest: Rest): Tokens {
  return renewing(async () => {
    const { accessToken } = await rest.json<{ accessToken: string }>({
      doing: `impersonate ${/([^/]+):\w+$/.exec(url)?.[1]}`,
      method: 'POST',
      url,
      headers: { authorization: `Bearer ${await source()}`, 'content-type': 'application/json' },
      body: [{ text: JSON.stringify({ delegates, scope: [scope], lifetime: '3600s' }) }],
    });
    return { value: accessToken, seconds: 3600 };
  });
}
