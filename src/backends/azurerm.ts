import { ENGINE_NAMES, isBefore } from '../model/engine.ts';
import { Failure } from '../runtime/failure.ts';
import { assertSettings, type BackendType, defineBackend } from './backend-type.ts';
import { overClient } from './native/store.ts';

/** Relative, so that the copy in a plan is right in whichever directory the plan is applied. */
const FILES = { client_secret: '.terraform/concourse-client-secret', oidc_token: '.terraform/concourse-oidc-token' };

const PLACE = ['storage_account_name', 'container_name', 'key'];

export const azurerm: BackendType = defineBackend({
  identity: PLACE,
  stateName: ['key'],
  required: () => PLACE,
  keyIds: ['client_certificate'],
  ownEnv: (config) =>
    (config.access_key || config.sas_token) && !config.lookup_blob_endpoint
      ? /^ARM_(ENVIRONMENT|METADATA_|USE_DNS_|CUSTOMER_PROVIDED_KEY|ENCRYPTION_SCOPE)/
      : /^(ARM_|AZURE_|ACTIONS_ID_|IDENTITY_)/,
  secrets: {
    access_key: 'ARM_ACCESS_KEY',
    sas_token: 'ARM_SAS_TOKEN',
    client_secret: 'ARM_CLIENT_SECRET',
    client_certificate_password: 'ARM_CLIENT_CERTIFICATE_PASSWORD',
    oidc_token: 'ARM_OIDC_TOKEN',
    oidc_request_token: 'ARM_OIDC_REQUEST_TOKEN',
    customer_provided_key: 'ARM_CUSTOMER_PROVIDED_KEY',
  },
  rotating: { client_certificate: 'ARM_CLIENT_CERTIFICATE' },
  resolve: (config, place) => assertSettings('azurerm', PLACE, config, place),

  /** The providers read the same variables as the backend, so these go into files that only the backend is told of. */
  moveCredentials(given, env, { engine, throughEnv }) {
    const config = { ...given };
    const files: Record<string, string> = {};
    const hints: string[] = [];
    for (const [key, file] of Object.entries(throughEnv ? {} : FILES)) {
      const variable = `ARM_${key.toUpperCase()}`;
      if (!config[key] || env[variable] === String(config[key])) continue;
      files[file] = String(config[key]);
      config[`${key}_file_path`] = file;
      delete config[key];
      // A blank keeps the backend from comparing the file with the providers' value. Terraform takes "" for not set.
      if (env[variable]) config[key] = engine === 'opentofu' ? '' : ' ';
      else {
        hints.push(
          `backend_config.${key} signs in only the backend. If a provider could not sign in, give it a credential in source:\n` +
            `  env: {${variable}: ((${key}))}`,
        );
      }
    }
    return { config, files, hint: hints.join('\n') };
  },

  forEngine(setup, kind, version, env) {
    const { [FILES.client_secret]: secret, ...files } = setup.files ?? {};
    if (secret === undefined || !isBefore(version, '1.11')) return undefined;
    if (env.ARM_CLIENT_SECRET) {
      throw new Failure(
        'A stored plan with one client_secret in backend_config and another in ARM_CLIENT_SECRET needs 1.11 or later: ' +
          `${ENGINE_NAMES[kind]} ${version} has no client_secret_file_path. Give the provider its secret through a variable instead.`,
      );
    }
    const { client_secret_file_path: _, ...config } = setup.config;
    return { type: setup.type, config, files, env: { ...setup.env, ARM_CLIENT_SECRET: secret } };
  },

  async open(config, env, decrypt, engine) {
    return overClient(await (await import('./native/azurerm.ts')).azureClient(config, env, engine), decrypt);
  },
});
