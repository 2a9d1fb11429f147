import { expect, test } from '@jest/globals';
import { effectsOf } from '../../../src/model/summary.ts';
import { reasonOf } from '../../../src/render/headline.ts';

const FORGOTTEN = 'the old object is forgotten, and not destroyed';

test.each([
  [['delete', 'create'], 'replace_because_tainted', 'replace', 'delete_then_create', 'tainted'],
  [['create', 'delete'], undefined, 'replace', 'create_then_delete', undefined],
  [['create', 'forget'], 'replace_by_request', 'replace', 'create_then_forget', `as requested; ${FORGOTTEN}`],
  [['forget', 'create'], undefined, 'replace', 'forget_then_create', FORGOTTEN],
  [['delete'], 'delete_because_enabled_false', 'delete', undefined, 'enabled is false'],
])('%j with the reason %s is one change', (actions, action_reason, action, order, words) => {
  const resource = { address: 'a.b', mode: 'managed', action_reason, change: { actions } };
  const { changes } = effectsOf({ terraform_version: '1.16.0', resource_changes: [resource] });
  expect(changes.map((change) => [change.action, change.order, reasonOf(change)])).toEqual([[action, order, words]]);
});
