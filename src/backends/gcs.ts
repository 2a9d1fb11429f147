import { assertSettings, type BackendType, defineBackend } from './backend-type.ts';
import { overClient } from './native/store.ts';
import { settingsOf } from './settings.ts';

/** Relative, so that a copy in a plan is right in whichever directory the plan is applied. */
const KEY_FILE = '.terraform/concourse-credentials.json';

export const gcs: BackendType = defineBackend({
  identity: ['bucket', 'prefix'],
  stateName: ['prefix'],
  required: ({ bucket }) => (bucket ? [] : ['bucket', 'prefix']),
  ownEnv: (config) =>
    config.credentials || config.access_token
      ? /^GOOGLE_(?!(BACKEND_|APPLICATION_)?CREDENTIALS|PROJECT|REGION|ZONE)/
      : /^(GOOGLE_(?!PROJECT|REGION|ZONE)|GCE_)/,
  secrets: {
    credentials: 'GOOGLE_BACKEND_CREDENTIALS',
    access_token: 'GOOGLE_OAUTH_ACCESS_TOKEN',
    encryption_key: 'GOOGLE_ENCRYPTION_KEY',
  },
  secretEnv: (config) => (config.credentials || config.access_token ? [] : ['GOOGLE_CREDENTIALS']),
  resolve: (config, place) => assertSettings('gcs', ['bucket'], config, place),

  /** The key goes into a file. No provider reads the variable that names it. */
  moveCredentials(given, env) {
    const { credentials, ...config } = given;
    if (typeof credentials !== 'string' || !credentials.trimStart().startsWith('{')) return { config: given };
    const files = { [KEY_FILE]: credentials };
    if (env.GOOGLE_BACKEND_CREDENTIALS) return { config: { ...config, credentials: KEY_FILE }, files };
    return { config, files, env: { GOOGLE_BACKEND_CREDENTIALS: KEY_FILE } };
  },

  async open(config, env, decrypt) {
    const universe = settingsOf(config, env)(
      'universe_domain',
      'GOOGLE_BACKEND_UNIVERSE_DOMAIN',
      'GOOGLE_CLOUD_UNIVERSE_DOMAIN',
    );
    if (universe && universe !== 'googleapis.com') {
      return { kind: 'no-client', reason: `we cannot sign in to the universe_domain "${universe}"` };
    }
    return overClient((await import('./native/gcs.ts')).gcsClient(config, env), decrypt);
  },
});
