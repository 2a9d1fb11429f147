import type { BackendSettings } from '../model/engine.ts';
import { azurerm } from './azurerm.ts';
import type { BackendType } from './backend-type.ts';
import { consul } from './consul.ts';
import { cos } from './cos.ts';
import { gcs } from './gcs.ts';
import { http } from './http.ts';
import { kubernetes } from './kubernetes.ts';
import { local } from './local.ts';
import { oss } from './oss.ts';
import { pg } from './pg.ts';
import { remote } from './remote.ts';
import { s3 } from './s3.ts';

const TYPES = new Map<string, BackendType>([
  ['azurerm', azurerm],
  ['cloud', remote],
  ['consul', consul],
  ['cos', cos],
  ['gcs', gcs],
  ['http', http],
  ['kubernetes', kubernetes],
  ['local', local],
  ['oss', oss],
  ['pg', pg],
  ['remote', remote],
  ['s3', s3],
]);

export function typeOf({ type }: BackendSettings): BackendType {
  return TYPES.get(type) ?? {};
}
