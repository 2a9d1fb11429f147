import type { BackendType } from './backend-type.ts';

export const http: BackendType = {
  singleState: true,
  identity: ['address'],
  stateName: ['address'],
  required: () => ['address'],
  ownEnv: () => /^TF_HTTP_/,
  missingLock: (config, env) => (config.lock_address || env.TF_HTTP_LOCK_ADDRESS ? undefined : 'lock_address'),
  secrets: { password: 'TF_HTTP_PASSWORD', client_private_key_pem: 'TF_HTTP_CLIENT_PRIVATE_KEY_PEM' },
  rotating: {
    username: 'TF_HTTP_USERNAME',
    client_certificate_pem: 'TF_HTTP_CLIENT_CERTIFICATE_PEM',
    address: 'TF_HTTP_ADDRESS',
    lock_address: 'TF_HTTP_LOCK_ADDRESS',
    unlock_address: 'TF_HTTP_UNLOCK_ADDRESS',
  },
};
