import type { BackendType } from './backend-type.ts';

export const gcs: BackendType = {
  identity: ['bucket', 'prefix'],
  secrets: {
    credentials: 'GOOGLE_BACKEND_CREDENTIALS',
    access_token: 'GOOGLE_OAUTH_ACCESS_TOKEN',
    encryption_key: 'GOOGLE_ENCRYPTION_KEY',
  },
};
