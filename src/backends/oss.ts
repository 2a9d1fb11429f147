import type { BackendType } from './backend-type.ts';

export const oss: BackendType = {
  identity: ['bucket', 'prefix', 'key'],
  stateName: ['prefix'],
  required: () => ['bucket', 'region'],
  ownEnv: () => /^(ALICLOUD_|ALIBABA_CLOUD_|OSS_)/,
  missingLock: (config) => (config.tablestore_table ? undefined : 'tablestore_table'),
  secrets: {
    access_key: 'ALICLOUD_ACCESS_KEY',
    secret_key: 'ALICLOUD_SECRET_KEY',
    security_token: 'ALICLOUD_SECURITY_TOKEN',
  },
};
