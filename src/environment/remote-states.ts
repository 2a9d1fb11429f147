import { placeValue, typeOf } from '../backends/registry.ts';
import type { BackendSettings } from '../model/engine.ts';
import type { State } from '../model/state.ts';
import { dig, jsonIn, leavesOf } from '../runtime/json.ts';

/** The workspaces of this backend that a state's `terraform_remote_state` data sources may have read. */
export function remoteStatesIn(state: State | undefined, backend: BackendSettings): string[] {
  if (!state?.text.includes('"terraform_remote_state"')) return [];
  const listAt = (value: unknown, key: string): unknown[] => [dig(value, [key]) ?? []].flat();
  return listAt(jsonIn(state.text), 'resources')
    .filter((resource) => dig(resource, ['type']) === 'terraform_remote_state')
    .flatMap((resource) => listAt(resource, 'instances'))
    .flatMap((instance) => workspacesRead(dig(instance, ['attributes']), backend));
}

function workspacesRead(attributes: unknown, backend: BackendSettings): string[] {
  const { type, config } = backend;
  if (dig(attributes, ['backend']) !== type) return [];
  const [key = ''] = typeOf(backend).stateName ?? [];
  const place = dig(attributes, ['config', 'value', key]);
  const workspace = dig(attributes, ['workspace']) ?? 'default';
  // The workspace may be spelt out in the state's place, as in `key = "env:/pr-1-db/terraform.tfstate"`.
  if (workspace === 'default') return leavesOf(place).flatMap((text) => text.split(/\/|env:/));
  const isElsewhere = place && placeValue(type, key, place) !== placeValue(type, key, config[key]);
  return isElsewhere && type !== 'local' ? [] : [String(workspace)];
}
