// Loaded only to sign in with a credentials file. The build makes it a file of its own.
import { GoogleAuth, gaxios } from 'google-auth-library';
import type { Rest } from '../../runtime/network/rest.ts';
import type { Token } from './client.ts';

const LIBRARY_TOKEN_URL = /^https:\/\/(oauth2\.googleapis\.com|www\.googleapis\.com\/oauth2\/v4)\/token$/;

export interface CredentialsFile {
  readonly type?: string;
  readonly token_uri?: string;
  readonly quota_project_id?: string;
  readonly source_credentials?: CredentialsFile;
  readonly service_account_impersonation_url?: string;
  readonly delegates?: readonly string[];
}

export interface GoogleSignIn {
  readonly file: CredentialsFile;
  readonly scope: string;
}

/** Asks Google's library for a token. `rest` gives it the proxy and the certificates that the engine would use. */
export async function libraryToken({ file, scope }: GoogleSignIn, rest: Rest): Promise<Token> {
  const transporter = new gaxios.Gaxios({ timeout: 60_000 });
  transporter.interceptors.request.add({
    async resolved(request) {
      // The library ignores the file's `token_uri`, which the engine honours.
      const url = file.token_uri && LIBRARY_TOKEN_URL.test(request.url.href) ? new URL(file.token_uri) : request.url;
      return Object.assign(request, { url, agent: await rest.agent(url) });
    },
  });
  const client = new GoogleAuth({ scopes: scope }).fromJSON(file as never, { transporter });
  // The exchange of a federated token has a transporter of its own, and no option for it.
  if ('stsCredential' in client) Object.assign(Reflect.get(client, 'stsCredential'), { transporter });
  const { token } = await client.getAccessToken();
  // Not every kind of client says when its token expires. Google's tokens last an hour.
  const expires = client.credentials.expiry_date;
  return { value: String(token), seconds: expires ? (expires - Date.now()) / 1000 : 3600 };
}
