import type { BackendType } from './backend-type.ts';

export const cos: BackendType = {
  identity: ['bucket', 'prefix', 'key'],
  stateName: ['prefix'],
  required: () => ['bucket', 'region'],
  keyIds: ['secret_id'],
  ownEnv: () => /^TENCENTCLOUD_/,
  secrets: { secret_key: 'TENCENTCLOUD_SECRET_KEY', security_token: 'TENCENTCLOUD_SECURITY_TOKEN' },
  rotating: { secret_id: 'TENCENTCLOUD_SECRET_ID' },
};
