import type { BackendSettings } from '../model/engine.ts';
import { azurerm } from './azurerm.ts';
import type { BackendType } from './backend-type.ts';
import { gcs } from './gcs.ts';
import { pg } from './pg.ts';
import { s3 } from './s3.ts';
import { consul, cos, http, kubernetes, local, oci, oss, remote, unknown } from './without-client.ts';

const TYPES = new Map<string, BackendType>([
  ['azurerm', azurerm],
  ['cloud', remote],
  ['consul', consul],
  ['cos', cos],
  ['gcs', gcs],
  ['http', http],
  ['kubernetes', kubernetes],
  ['local', local],
  ['oci', oci],
  ['oss', oss],
  ['pg', pg],
  ['remote', remote],
  ['s3', s3],
]);

export function typeOf({ type }: { readonly type: string }): BackendType {
  return TYPES.get(type) ?? unknown;
}

/** The settings that a partial backend block leaves out. */
export function missingSettings(backend: BackendSettings): string[] {
  return typeOf(backend)
    .required(backend.config)
    .filter((key) => (backend.config[key] ?? '') === '');
}

/** The settings that say where the state of the `default` workspace lies. */
export function placeKeys(type: string): string[] {
  return typeOf({ type }).identity.filter((key) => key !== 'workspace_key_prefix');
}

/** One spelling for a value of one of `placeKeys`, which may be absent. */
export function placeValue(type: string, key: string, value: unknown): string {
  const [name, byDefault = ''] = typeOf({ type }).stateName ?? [];
  const text = String(value ?? (key === name ? byDefault : ''));
  // Who signs in to an address, and how, does not change the place.
  return text
    .replace(/:\/\/[^/\s]*@/, '://')
    .replace(/\?sslmode=[\w-]+$/, '')
    .replace(/\/+$/, '');
}
