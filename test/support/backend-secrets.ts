const SECRETS = {
  s3: ['secret_key', 'token', 'sse_customer_key'],
  gcs: ['credentials', 'access_token', 'encryption_key'],
  azurerm: [
    'access_key',
    'sas_token',
    'client_secret',
    'client_certificate_password',
    'oidc_token',
    'oidc_request_token',
  ],
  consul: ['access_token', 'http_auth'],
  http: ['password', 'client_private_key_pem'],
  kubernetes: ['password', 'token', 'client_key'],
  oss: ['secret_key', 'security_token'],
  cos: ['secret_key', 'security_token'],
};

/** Each backend with all its secret settings, whose values are `hidden-<setting>`. */
export const BACKENDS_WITH_SECRETS = Object.entries(SECRETS).map(([type, keys]) => {
  const config = {
    ...(type === 's3' && { access_key: 'id' }),
    ...Object.fromEntries(keys.map((key) => [key, `hidden-${key}`])),
  };
  return [type, { type, config }, keys.map((key) => `hidden-${key}`)];
});
