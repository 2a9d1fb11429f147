import { createHmac } from 'node:crypto';
import type { BackendConfig, EngineKind, Env } from '../../model/engine.ts';
import { Failure } from '../../runtime/failure.ts';
import { isRefusal } from '../../runtime/network/failures.ts';
import { type Call, type Headers, Rest } from '../../runtime/network/rest.ts';
import { isTrue, type Setting, settingsOf } from '../settings.ts';
import type { NoClient } from '../store.ts';
import { entraSignIn } from './azurerm-sign-in.ts';
import { renewing } from './client.ts';

/** Where a storage account's blobs are, and how requests to it are signed. */
export interface Account {
  readonly kind: 'account';
  readonly endpoint: string;
  readonly sas?: string;
  readonly sign?: Call['sign'];
}

interface Cloud {
  readonly login: string;
  readonly management: string;
  readonly storage: string;
  /** What a token for `management` is asked for, if that is another address. */
  readonly audience?: string;
}

const CLOUDS: readonly [names: RegExp, Cloud][] = [
  [/^(public|global|canary|)$/i, cloud('login.microsoftonline.com', 'management.azure.com', 'core.windows.net')],
  [
    /^(usgovernment(l[45])?|dod)$/i,
    cloud('login.microsoftonline.us', 'management.usgovcloudapi.net', 'core.usgovcloudapi.net'),
  ],
  [/^china$/i, cloud('login.chinacloudapi.cn', 'management.chinacloudapi.cn', 'core.chinacloudapi.cn')],
];

/** The headers that a shared key signs before those of `x-ms-`, in order. */
const SIGNED =
  `content-encoding content-language content-length content-md5 content-type date if-modified-since if-match
  if-none-match if-unmodified-since range`.split(/\s+/);

/**
 * Chooses as the azurerm backend does: an access key, a SAS, a token from Entra ID, or else the access key that such a
 * token can look up.
 */
export async function reachAccount(config: BackendConfig, env: Env, engine: EngineKind): Promise<Account | NoClient> {
  const setting = settingsOf(config, env);
  const rest = new Rest(env);
  const found = await cloudOf(setting, rest, engine);
  if (!found) {
    return { kind: 'no-client', reason: `we know no Azure environment "${setting('environment', 'ARM_ENVIRONMENT')}"` };
  }
  const name = setting('storage_account_name');
  let endpoint = `https://${name}.blob.${found.storage}`;
  const key = setting('access_key', 'ARM_ACCESS_KEY');
  const sas = setting('sas_token', 'ARM_SAS_TOKEN');
  const byToken = isTrue(setting('use_azuread_auth', 'ARM_USE_AZUREAD'));
  const group = setting('resource_group_name');
  const needsKey = !key && !sas && !byToken;
  if (needsKey && !group) {
    throw new Failure(
      'The azurerm backend needs one of access_key, sas_token, use_azuread_auth and resource_group_name.',
    );
  }
  const signIn = entraSignIn(setting, env, found.login, engine, rest);
  const manage = async <T>(doing: string, path: string, call: Partial<Call> = {}): Promise<T> => {
    const token = await signIn(found.audience ?? found.management);
    const subscription = setting('subscription_id', 'ARM_SUBSCRIPTION_ID') || token.subscription;
    if (!subscription) throw new Failure(`The azurerm backend needs subscription_id to ${doing}.`);
    const account = `subscriptions/${subscription}/resourceGroups/${group}/providers/Microsoft.Storage/storageAccounts/${name}`;
    const url = `${found.management.replace(/\/$/, '')}/${account}${path}?api-version=2023-01-01`;
    return rest.json<T>({ ...call, doing, url, headers: { authorization: `Bearer ${token.value}` } });
  };
  const mustLookUp = isTrue(setting('lookup_blob_endpoint', 'ARM_USE_DNS_ZONE_ENDPOINT'));
  if (engine === 'terraform' && (mustLookUp || needsKey)) {
    type Details = { properties: { primaryEndpoints: { blob: string } } };
    // Terraform before 1.11 does not ask for the endpoint along with the key, so its identity may lack the permission.
    const details = await manage<Details>(`look up the endpoint of "${name}"`, '').catch((error) =>
      !mustLookUp && isRefusal(error, 403) ? undefined : Promise.reject(error),
    );
    endpoint = details?.properties.primaryEndpoints.blob.replace(/\/$/, '') ?? endpoint;
  }
  if (key) return { kind: 'account', endpoint, sign: sharedKey(name, key) };
  if (sas) return { kind: 'account', endpoint, sas: sas.trim().replace(/^\?/, '') };
  if (byToken) {
    const tokens = renewing(() => signIn('https://storage.azure.com'));
    return { kind: 'account', endpoint, sign: async () => ({ authorization: `Bearer ${await tokens()}`, ...dated() }) };
  }
  const { keys } = await manage<{ keys: { value: string }[] }>(`look up the access key of "${name}"`, '/listKeys', {
    method: 'POST',
    body: [],
  });
  return { kind: 'account', endpoint, sign: sharedKey(name, keys[0]?.value ?? '') };
}

async function cloudOf(setting: Setting, rest: Rest, engine: EngineKind): Promise<Cloud | undefined> {
  const host = setting(
    'metadata_host',
    ...(engine === 'terraform' ? ['ARM_METADATA_HOSTNAME'] : []),
    'ARM_METADATA_HOST',
  );
  const name = setting('environment', 'ARM_ENVIRONMENT');
  if (!host) return CLOUDS.find(([names]) => names.test(name))?.[1];
  const { authentication, resourceManager, suffixes } = await rest.json<{
    authentication?: { loginEndpoint: string; audiences?: string[] };
    resourceManager: string;
    suffixes?: { storage?: string };
  }>({ doing: `read the endpoints of ${host}`, url: `https://${host}/metadata/endpoints?api-version=2022-09-01` });
  if (!suffixes?.storage || !authentication) throw new Failure(`The metadata_host ${host} names no storage endpoint.`);
  const audience = engine === 'opentofu' ? authentication.audiences?.[0] : undefined;
  return { login: authentication.loginEndpoint, management: resourceManager, storage: suffixes.storage, audience };
}

function cloud(login: string, management: string, storage: string): Cloud {
  return { login: `https://${login}`, management: `https://${management}`, storage };
}

function dated(): Headers {
  return { 'x-ms-date': new Date().toUTCString() };
}

function sharedKey(account: string, key: string): Call['sign'] {
  return async (method, url, given) => {
    const headers = { ...given, ...dated() };
    const own = Object.keys(headers).filter((name) => name.startsWith('x-ms-'));
    const lines = [
      method,
      ...SIGNED.map((name) => (headers[name] === '0' ? '' : (headers[name] ?? ''))),
      ...own.sort().map((name) => `${name}:${headers[name]}`),
      `/${account}${url.pathname}`,
      ...[...url.searchParams.keys()].sort().map((name) => `${name}:${url.searchParams.get(name)}`),
    ];
    const signature = createHmac('sha256', Buffer.from(key, 'base64')).update(lines.join('\n')).digest('base64');
    return { ...headers, authorization: `SharedKey ${account}:${signature}` };
  };
}
