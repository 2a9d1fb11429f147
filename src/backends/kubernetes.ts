import type { BackendType } from './backend-type.ts';

export const kubernetes: BackendType = {
  identity: ['namespace', 'secret_suffix'],
  stateName: ['secret_suffix'],
  required: () => ['secret_suffix'],
  ownEnv: () => /^KUBE/,
  secrets: { password: 'KUBE_PASSWORD', token: 'KUBE_TOKEN', client_key: 'KUBE_CLIENT_KEY_DATA' },
  rotating: { client_certificate: 'KUBE_CLIENT_CERT_DATA' },
};
