// These paths are relative, so that the copy in a plan is right in whichever directory the plan is applied.

import { Failure } from '../runtime/failure.ts';
import { isMap } from '../runtime/json.ts';
import type { BackendType } from './backend-type.ts';
import { routingLines } from './s3/profile.ts';
import type { S3Settings } from './s3/settings.ts';
import { S3States } from './s3/states.ts';
import { S3Store } from './s3/store.ts';

const CREDENTIALS_FILE = '.terraform/concourse-credentials';
const TOKEN_FILE = '.terraform/concourse-web-identity';

export const s3: BackendType = {
  identity: ['bucket', 'key', 'workspace_key_prefix'],
  secrets: { sse_customer_key: 'AWS_SSE_CUSTOMER_KEY' },
  secretEnv: (config) => (config.secret_key ? [] : ['AWS_SECRET_ACCESS_KEY', 'AWS_SESSION_TOKEN']),

  resolve(config, place) {
    for (const key of ['bucket', 'key']) {
      if (!config[key]) throw new Failure(`${place}.backend_config needs "${key}" for the s3 backend.`);
    }
    return config;
  },

  /** Keys go into a profile and not into AWS_ACCESS_KEY_ID, so that providers can have other keys there. */
  moveCredentials(given, env) {
    const [config, files] = [{ ...given }, {} as Record<string, string>];
    const { access_key: id, secret_key: secret, token, assume_role_with_web_identity: identity } = config;
    if (id && secret) {
      const keys = { aws_access_key_id: id, aws_secret_access_key: secret, aws_session_token: token };
      const lines = Object.entries(keys).map(([key, value]) => (value ? `${key} = ${String(value).trim()}\n` : ''));
      files[CREDENTIALS_FILE] = `[concourse-backend]\n${lines.join('')}`;
      files[CREDENTIALS_FILE] += routingLines(given as unknown as S3Settings, { ...process.env, ...env });
      for (const key of ['access_key', 'secret_key', 'token', 'shared_credentials_file']) delete config[key];
      Object.assign(config, { profile: 'concourse-backend', shared_credentials_files: [CREDENTIALS_FILE] });
    }
    if (isMap(identity) && identity.web_identity_token) {
      const { web_identity_token: webToken, ...rest } = identity;
      files[TOKEN_FILE] = String(webToken);
      config.assume_role_with_web_identity = { ...rest, web_identity_token_file: TOKEN_FILE };
    }
    return { config, files };
  },

  async open(config, env, decrypt) {
    // Imported here, so that other backends do not pay for loading the AWS SDK.
    const bucket = await (await import('./s3/bucket.ts')).Bucket.open(config as unknown as S3Settings, env);
    return { store: new S3Store(bucket), states: new S3States(bucket, decrypt) };
  },
};
