import type { BackendType } from './backend-type.ts';

export const azurerm: BackendType = {
  identity: ['storage_account_name', 'container_name', 'key'],
  secrets: {
    access_key: 'ARM_ACCESS_KEY',
    sas_token: 'ARM_SAS_TOKEN',
    client_secret: 'ARM_CLIENT_SECRET',
    client_certificate_password: 'ARM_CLIENT_CERTIFICATE_PASSWORD',
    oidc_token: 'ARM_OIDC_TOKEN',
    oidc_request_token: 'ARM_OIDC_REQUEST_TOKEN',
  },
  rotating: { client_certificate: 'ARM_CLIENT_CERTIFICATE' },
};
