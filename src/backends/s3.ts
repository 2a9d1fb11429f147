import { ENGINE_NAMES, isBefore } from '../model/engine.ts';
import { Failure } from '../runtime/failure.ts';
import { isMap } from '../runtime/json.ts';
import { assertSettings, type BackendType, defineBackend } from './backend-type.ts';
import { DirectStates } from './native/states.ts';
import { routingLines } from './s3/profile.ts';
import type { S3Settings } from './s3/settings.ts';
import { S3Store, stateFilesIn } from './s3/store.ts';
import { isTrue } from './settings.ts';

// These paths are relative, so that the copy in a plan is right in whichever directory the plan is applied.
const CREDENTIALS_FILE = '.terraform/concourse-credentials';
const TOKEN_FILE = '.terraform/concourse-web-identity';

/** Settings that came after Terraform 1.5.7: the version that brought them, and what older ones have in their place. */
const LATER: Readonly<Record<string, readonly [version: string, instead?: string]>> = {
  use_lockfile: ['1.10', 'dynamodb_table'],
  endpoints: ['1.6', 'endpoint'],
  use_path_style: ['1.6', 'force_path_style'],
  assume_role: ['1.6', 'role_arn'],
  shared_credentials_files: ['1.6', 'shared_credentials_file'],
  ...Object.fromEntries(
    `assume_role_with_web_identity shared_config_files skip_requesting_account_id skip_s3_checksum custom_ca_bundle
     insecure http_proxy https_proxy no_proxy use_fips_endpoint use_dualstack_endpoint retry_mode sts_region
     allowed_account_ids forbidden_account_ids ec2_metadata_service_endpoint ec2_metadata_service_endpoint_mode`
      .split(/\s+/)
      .map((key) => [key, ['1.6']]),
  ),
};

export const s3: BackendType = defineBackend({
  identity: ['bucket', 'key', 'workspace_key_prefix'],
  stateName: ['key'],
  required: () => ['bucket', 'key', 'region'],
  keyIds: ['access_key'],
  ownEnv: (config) => (config.access_key && config.secret_key ? /^AWS_(?!ACCESS_KEY|SECRET_|SESSION_TOKEN)/ : /^AWS_/),
  secrets: { sse_customer_key: 'AWS_SSE_CUSTOMER_KEY' },
  missingLock: ({ use_lockfile, dynamodb_table }) =>
    isTrue(use_lockfile) || dynamodb_table
      ? undefined
      : 'dynamodb_table, or use_lockfile: true with an engine from 1.10',
  lockFile: {
    since: '1.10',
    isUsed: ({ use_lockfile, dynamodb_table }) => isTrue(use_lockfile) && !dynamodb_table,
    byDefault: (config) =>
      config.dynamodb_table || 'use_lockfile' in config ? undefined : { ...config, use_lockfile: true },
  },
  secretEnv: (config) => (config.secret_key ? [] : ['AWS_SECRET_ACCESS_KEY', 'AWS_SESSION_TOKEN']),

  resolve: (config, place) => assertSettings('s3', ['bucket', 'key'], config, place),

  /** Keys go into a profile and not into AWS_ACCESS_KEY_ID, so that providers can have other keys there. */
  moveCredentials(given, env) {
    const config = { ...given };
    const files: Record<string, string> = {};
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

  forEngine(setup, kind, version, env) {
    const engine = `${ENGINE_NAMES[kind]} ${version}`;
    const { shared_credentials_files: _, ...rest } = setup.config;
    const moved = setup.files?.[CREDENTIALS_FILE];
    const tooNew = Object.entries(moved ? rest : setup.config).flatMap(([key, value]) => {
      const [since, instead] = LATER[key] ?? [];
      if (value === null || !since || !isBefore(version, since)) return [];
      return `\n  backend_config.${key} needs ${since} or later.${instead ? ` Before that, use ${instead}.` : ''}`;
    });
    if (tooNew.length > 0) throw new Failure(`The s3 backend of ${engine} lacks these settings:${tooNew.join('')}`);
    if (!moved || !isBefore(version, '1.6')) return undefined;
    const id = env.AWS_ACCESS_KEY_ID ?? env.AWS_ACCESS_KEY;
    if (id && !moved.includes(`aws_access_key_id = ${id}\n`)) {
      throw new Failure(
        `A stored plan with one access_key in backend_config and another in AWS_ACCESS_KEY_ID needs 1.6 or later: ` +
          `${engine} would use the second for the backend too. Give the provider its keys through variables instead.`,
      );
    }
    return { ...setup, config: { ...rest, shared_credentials_file: CREDENTIALS_FILE } };
  },

  async open(config, env, decrypt, engine) {
    // Imported here, so that other backends do not pay for loading the AWS SDK.
    const bucket = await (await import('./s3/bucket.ts')).Bucket.open(config as unknown as S3Settings, env, engine);
    return { kind: 'reached', store: new S3Store(bucket), states: new DirectStates(stateFilesIn(bucket), decrypt) };
  },
});
