import type { NetworkRequestOptions, NetworkResponse, NodeAuthOptions } from '@azure/msal-node';
import type { EngineKind, Env } from '../../model/engine.ts';
import { Failure, messageOf } from '../../runtime/failure.ts';
import type { Rest } from '../../runtime/network/rest.ts';
import { isTrue, readNamedFile, readNamedText, type Setting } from '../settings.ts';
import type { Token } from './client.ts';

type SignIn = (resource: string) => Promise<Token & { subscription?: string }>;

/** What proves that we are an application. */
type Proof = Pick<NodeAuthOptions, 'clientCertificate' | 'clientSecret' | 'clientAssertion'>;

interface TokenReply {
  readonly access_token: string;
  readonly expires_in?: number | string;
}

/** Gets tokens from Entra ID in the backend's order: a certificate, a secret, OIDC, a managed identity, the Azure CLI. */
export function entraSignIn(setting: Setting, env: Env, login: string, engine: EngineKind, rest: Rest): SignIn {
  const arm = (key: string, ...others: string[]): string => setting(key, `ARM_${key.toUpperCase()}`, ...others).trim();
  const valueOrFile = (key: string, ...others: string[]): string => {
    const path = arm(`${key}_file_path`, ...others);
    return arm(key) || (path && readNamedText(path, `${key}_file_path`));
  };
  const aks = isTrue(arm('use_aks_workload_identity'));
  const onAks = (variable: string): string[] => (aks ? [variable] : []);
  const client = valueOrFile('client_id') || arm('client_id', ...onAks('AZURE_CLIENT_ID'));
  const tenant = arm('tenant_id', ...onAks('AZURE_TENANT_ID'));
  const authority = `${login.replace(/\/$/, '')}/${tenant}`;
  const url = `${authority}/oauth2/${engine === 'opentofu' && tenant === 'adfs' ? '' : 'v2.0/'}token`;

  const proof = async (): Promise<Proof | undefined> => {
    const bundle = arm('client_certificate');
    const path = arm('client_certificate_path');
    if (bundle || path) {
      const bytes = bundle ? Buffer.from(bundle, 'base64') : readNamedFile(path, 'client_certificate_path');
      const password = setting('client_certificate_password', 'ARM_CLIENT_CERTIFICATE_PASSWORD');
      return { clientCertificate: await certificateIn(bytes, password) };
    }
    const secret = valueOrFile('client_secret');
    if (secret) return { clientSecret: secret };
    if (!aks && !isTrue(arm('use_oidc'))) return undefined;
    const token =
      valueOrFile('oidc_token', ...onAks('AZURE_FEDERATED_TOKEN_FILE')) || (await requestedToken(arm, rest));
    if (token) return { clientAssertion: token };
    // From 1.12, OpenTofu reads this file without use_aks_workload_identity too.
    const file = engine === 'opentofu' && env.AZURE_FEDERATED_TOKEN_FILE;
    return file ? { clientAssertion: readNamedText(file, 'AZURE_FEDERATED_TOKEN_FILE') } : undefined;
  };

  return async (resource) => {
    const scope = `${resource.replace(/\/$/, '')}/.default`;
    const given = client && tenant && (await proof());
    if (given) return asApplication({ clientId: client, authority, ...given }, url, scope, rest);
    if (isTrue(arm('use_msi'))) return fromManagedIdentity(resource, client, arm('msi_endpoint'), env, rest);
    if (isTrue(arm('use_cli') || 'true')) return fromCli(scope, tenant, env);
    throw new Failure(
      'The azurerm backend has no way to sign in. Set tenant_id and client_id with a secret, a certificate or OIDC, or use_msi.',
    );
  };
}

/** Microsoft's library signs in. Its request goes through `rest`, to take the engine's proxy and certificates. */
async function asApplication(
  auth: NodeAuthOptions & { authority: string },
  url: string,
  scope: string,
  rest: Rest,
): Promise<Token> {
  const { ConfidentialClientApplication } = await import('./microsoft-library.ts');
  // The library replaces an error with one of its own, which lacks the server's words.
  let failure: unknown;
  const send = async <T>(
    to: string,
    { headers, body = '' }: NetworkRequestOptions = {},
  ): Promise<NetworkResponse<T>> => {
    const call = {
      doing: `sign in to Azure as ${auth.clientId}`,
      method: 'POST',
      url: to,
      headers,
      body: [{ text: body }],
    };
    const reply = await rest.json<T>(call).catch((error) => {
      failure = error;
      throw error;
    });
    return { status: 200, headers: {}, body: reply };
  };
  // With these it asks no other host about the authority.
  const endpoints = { token_endpoint: url, authorization_endpoint: url, jwks_uri: url, issuer: auth.authority };
  const known = { knownAuthorities: [new URL(url).host], authorityMetadata: JSON.stringify(endpoints) };
  try {
    const result = await new ConfidentialClientApplication({
      auth: { ...auth, ...known },
      system: { protocolMode: 'OIDC', networkClient: { sendGetRequestAsync: send, sendPostRequestAsync: send } },
    }).acquireTokenByClientCredential({ scopes: [scope] });
    if (!result?.accessToken) throw new Error('the answer holds no token');
    return { value: result.accessToken, seconds: (Number(result.expiresOn) - Date.now()) / 1000 };
  } catch (error) {
    throw failure ?? new Failure(`Could not sign in to Azure as ${auth.clientId}: ${messageOf(error)}`);
  }
}

async function certificateIn(bundle: Buffer, password: string): Promise<Proof['clientCertificate']> {
  const { openBundle } = await import('./pkcs12.ts');
  try {
    return openBundle(bundle, password);
  } catch (error) {
    throw new Failure(
      `The backend's client certificate cannot be opened: ${messageOf(error)}. Check that it is PKCS#12, and its password.`,
    );
  }
}

/** An OIDC token from `oidc_request_url`, in the way of GitHub or of Azure DevOps. */
async function requestedToken(arm: Setting, rest: Rest): Promise<string | undefined> {
  const address = arm('oidc_request_url', 'ACTIONS_ID_TOKEN_REQUEST_URL', 'SYSTEM_OIDCREQUESTURI');
  const bearer = arm('oidc_request_token', 'ACTIONS_ID_TOKEN_REQUEST_TOKEN', 'SYSTEM_ACCESSTOKEN');
  if (!address || !bearer) return undefined;
  if (!URL.canParse(address)) throw new Failure("The backend's oidc_request_url is not a URL.");
  const connection = arm('ado_pipeline_service_connection_id', 'ARM_OIDC_AZURE_SERVICE_CONNECTION_ID');
  const url = new URL(address);
  const defaults = {
    audience: 'api://AzureADTokenExchange',
    ...(connection && { 'api-version': '7.1', serviceConnectionId: connection }),
  };
  for (const [name, value] of Object.entries(defaults))
    if (!url.searchParams.has(name)) url.searchParams.set(name, value);
  const reply = await rest.json<{ value?: string; oidcToken?: string }>({
    doing: 'get an OIDC token',
    url,
    ...(connection && { method: 'POST', body: [] }),
    headers: { authorization: `Bearer ${bearer}`, 'content-type': 'application/json' },
  });
  return reply.value ?? reply.oidcToken;
}

/** Microsoft's library cannot be given `msi_endpoint`, and reads our own environment in place of the put's `env`. */
async function fromManagedIdentity(
  resource: string,
  client: string,
  endpoint: string,
  env: Env,
  rest: Rest,
): Promise<Token> {
  // App Service and Container Apps name a service of their own.
  const hosted = !endpoint && env.IDENTITY_ENDPOINT && env.IDENTITY_HEADER;
  const base = endpoint || (hosted ? env.IDENTITY_ENDPOINT : 'http://169.254.169.254/metadata/identity/oauth2/token');
  const query = { 'api-version': hosted ? '2019-08-01' : '2018-02-01', resource, ...(client && { client_id: client }) };
  const url = `${base}?${new URLSearchParams(query)}`;
  const headers = { metadata: 'true', ...(hosted && { 'x-identity-header': hosted }) };
  const reply = await rest.json<TokenReply>({
    doing: 'get a token for the managed identity',
    url,
    headers,
    local: true,
  });
  return { value: reply.access_token, seconds: Number(reply.expires_in ?? 300) };
}

async function fromCli(scope: string, tenant: string, env: Env): ReturnType<SignIn> {
  const { execa } = await import('execa');
  const args = [
    'account',
    'get-access-token',
    '--scope',
    scope,
    ...(tenant ? ['--tenant', tenant] : []),
    '--output',
    'json',
  ];
  const { failed, stdout, stderr, code } = await execa('az', args, { env, reject: false, stdin: 'ignore' });
  if (failed) {
    throw new Failure(
      `backend_config and env hold no credentials for Azure, and the Azure CLI gave no token (${stderr || code}). Set ` +
        'access_key or sas_token, or tenant_id and client_id with a secret, a certificate or OIDC, or use_msi.',
    );
  }
  const { accessToken, subscription } = JSON.parse(stdout);
  // The CLI hands out a cached token for as long as it has five minutes left.
  return { value: accessToken, seconds: 300, subscription };
}
