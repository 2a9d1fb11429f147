// Reads AWS's shared files as the engine does. The SDK's `parseKnownFiles` takes one file of each kind, keeps a value's
// quotes, passes over `key: value`, and lets the last file decide a profile's endpoints.

import { existsSync } from 'node:fs';
import type { Env } from '../../model/engine.ts';
import { Failure } from '../../runtime/failure.ts';
import { atHome, isTrue, readNamedText } from '../settings.ts';
import type { S3Settings } from './settings.ts';

type Section = Record<string, string | undefined>;

/** A later file replaces a profile's keys, except these: the engine takes them from the first file with that profile. */
const UNMERGED = ['endpoint_url', 'services', 'ignore_configured_endpoint_urls'];
/** The keys of a profile that decide where requests go. */
const ROUTING = [...UNMERGED, 'ca_bundle', 'use_fips_endpoint', 'use_dualstack_endpoint'];
/** The keys by which a profile names an identity. */
const IDENTITY = /^(aws_access_key_id|role_arn|credential_process|web_identity_token_file|login_session|sso_\w+)$/;

/** Fills in what the backend takes from the environment and the profile, so that the settings alone say where to go. */
export function completeSettings(given: S3Settings, env: Env): S3Settings {
  const { profile, services } = readProfile(given, env);
  const ignored = isTrue(env.AWS_IGNORE_CONFIGURED_ENDPOINT_URLS || profile.ignore_configured_endpoint_urls);
  const endpoint = (service: 's3' | 'sts', older: string | undefined): string | undefined => {
    const name = service.toUpperCase();
    // The backend reads these itself. It leaves the rest to its SDK, which alone can be told to ignore them.
    const own = given.endpoints?.[service] || older || env[`AWS_ENDPOINT_URL_${name}`] || env[`AWS_${name}_ENDPOINT`];
    // Even an empty AWS_ENDPOINT_URL hides the services section.
    const hidden = env.AWS_ENDPOINT_URL !== undefined && env[`AWS_ENDPOINT_URL_${name}`] === undefined;
    const listed = hidden ? undefined : services[`${service}.endpoint_url`];
    const url = own || (!ignored && (env.AWS_ENDPOINT_URL || listed || profile.endpoint_url));
    return url ? url.replace(/^(?!https?:\/\/)/i, 'https://') : undefined;
  };
  const bundle = given.custom_ca_bundle || env.AWS_CA_BUNDLE || profile.ca_bundle;
  return {
    ...given,
    region: given.region || env.AWS_REGION || env.AWS_DEFAULT_REGION || profile.region || 'us-east-1',
    endpoints: { ...given.endpoints, s3: endpoint('s3', given.endpoint), sts: endpoint('sts', given.sts_endpoint) },
    custom_ca_bundle: bundle && expand(bundle, env),
    sse_customer_key: given.sse_customer_key ?? env.AWS_SSE_CUSTOMER_KEY,
    use_fips_endpoint: given.use_fips_endpoint ?? (env.AWS_USE_FIPS_ENDPOINT || profile.use_fips_endpoint),
    use_dualstack_endpoint:
      given.use_dualstack_endpoint ?? (env.AWS_USE_DUALSTACK_ENDPOINT || profile.use_dualstack_endpoint),
  };
}

/** The lines that give another profile the endpoints and certificates of the one in force. */
export function routingLines(settings: S3Settings, env: Env): string {
  const { profile } = readProfile(settings, env);
  return ROUTING.map((key) => (profile[key] ? `${key} = ${profile[key]}\n` : '')).join('');
}

/**
 * The profile in force, unless it names no identity and so leaves that to the machine's role. A profile that was asked
 * for must exist, as in the engine.
 */
export function signingProfile(settings: S3Settings, env: Env): string | undefined {
  const name = profileName(settings, env);
  const { profile, exists } = readProfile(settings, env);
  if (!exists && (settings.profile || env.AWS_PROFILE)) {
    throw new Failure(
      `The AWS profile "${name}" is in none of the shared config and credentials files. They must be in the image.`,
    );
  }
  return Object.keys(profile).some((key) => IDENTITY.test(key)) ? name : undefined;
}

function profileName(settings: S3Settings, env: Env): string {
  return settings.profile || env.AWS_PROFILE || env.AWS_DEFAULT_PROFILE || 'default';
}

/** The files that exist, in the order of merging. The backend holds each list as a set, which sorts it. */
export function sharedFiles(settings: S3Settings, env: Env): Record<'config' | 'credentials', string[]> {
  const existing = (list: readonly string[] | undefined, single: string): string[] =>
    (list?.length ? list.toSorted() : [single]).map((path) => expand(path, env)).filter((path) => existsSync(path));
  return {
    config: existing(
      settings.shared_config_files,
      env.AWS_SHARED_CONFIG_FILE || env.AWS_CONFIG_FILE || '~/.aws/config',
    ),
    credentials: existing(
      settings.shared_credentials_files,
      env.AWS_SHARED_CREDENTIALS_FILE || settings.shared_credentials_file || '~/.aws/credentials',
    ),
  };
}

/** Several files as one, in which a later key replaces an earlier one. */
export function joined(paths: readonly string[]): string {
  return paths.map((path) => readNamedText(path, `shared file "${path}"`)).join('\n');
}

function readProfile(settings: S3Settings, env: Env): { profile: Section; services: Section; exists: boolean } {
  const files = sharedFiles(settings, env);
  const name = profileName(settings, env);
  const config = files.config.map((path) => sectionsIn(joined([path])));
  const credentials = files.credentials.map((path) => sectionsIn(joined([path])));
  const sections = [
    ...config.map((file) => file.get(`profile ${name}`) ?? (name === 'default' ? file.get(name) : undefined)),
    ...credentials.map((file) => file.get(name)),
  ].filter((section) => section !== undefined);
  const profile: Section = Object.assign({}, ...sections);
  for (const key of UNMERGED) profile[key] = sections[0]?.[key];
  const services = config.map((file) => file.get(`services ${profile.services}`)).find(Boolean) ?? {};
  return { profile, services, exists: sections.length > 0 };
}

/** An indented key under `s3 =` is named `s3.<key>`. */
function sectionsIn(text: string): Map<string, Section> {
  const sections = new Map<string, Section>();
  let section: Section = {};
  let parent = '';
  for (const line of text.split(/\r?\n/).map((whole) => whole.replace(/(^|\s)[#;].*/, ''))) {
    const name = /^\s*\[(.*)\]/.exec(line)?.[1]?.trim().replace(/\s+/, ' ');
    const [, indent, key, value = ''] = /^(\s*)([^=:\s]+)\s*[=:]\s*(.*?)\s*$/.exec(line) ?? [];
    if (name !== undefined) {
      section = sections.get(name) ?? {};
      parent = '';
      sections.set(name, section);
    } else if (key) {
      const nested = indent && parent;
      section[(nested ? `${parent}.${key}` : key).toLowerCase()] = value.replace(/^(["'])(.*)\1$/, '$2');
      if (!nested) parent = value ? '' : key;
    }
  }
  return sections;
}

function expand(path: string, env: Env): string {
  return atHome(
    path.replace(/\$\{(\w+)\}|\$(\w+)/g, (_, braced, bare) => env[braced ?? bare] ?? ''),
    env,
  );
}
