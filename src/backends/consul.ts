import type { BackendType } from './backend-type.ts';

export const consul: BackendType = {
  identity: ['address', 'path'],
  stateName: ['path'],
  required: () => ['address', 'path'],
  ownEnv: () => /^CONSUL_/,
  secrets: { access_token: 'CONSUL_HTTP_TOKEN', http_auth: 'CONSUL_HTTP_AUTH' },
  missingLock: ({ lock }) => (String(lock) === 'false' ? 'lock: true' : undefined),
  locksToRead: true,
  splitsStates: true,
};
