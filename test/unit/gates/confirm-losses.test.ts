import { expect, test } from '@jest/globals';
import { confirmLosses } from '../../../src/gates/confirm-losses.ts';

const effects = (...changes) => ({
  has_changes: changes.length > 0,
  changes: changes.map((text) => ({ action: text.split(' ')[0], address: text.split(' ')[1] })),
});
const build = (name) => ({ label: name, job: 'apply', name });
const older = (...changes) => ({ id: 'other', build: build('1'), isNewer: false, effects: effects(...changes) });
const newer = (...changes) => ({ ...older(...changes), isNewer: true });

test.each([
  ['no other plan', ['delete db'], [], {}, false],
  ['no loss', ['create web', 'update db'], [newer('delete db')], {}, false],
  ['a loss that all share', ['delete db'], [older('delete db'), newer('delete db', 'create web')], {}, false],
  ['an older plan with no changes', ['delete db'], [older()], {}, false],
  ['a newer plan with no changes', ['delete db'], [newer()], {}, true],
  ['an older plan with other changes', ['replace db'], [older('update db')], {}, true],
  ['a forget', ['forget db'], [older('create web')], {}, true],
  ['a deletion where the other replaces', ['delete db'], [older('replace db')], {}, true],
  ['a plan that cannot be read', ['delete db'], [{ ...older(), effects: undefined }], {}, true],
  ['the build that was told', ['delete db'], [newer()], { told: build('7') }, true],
  ['another build than that', ['delete db'], [newer()], { told: build('6') }, false],
  ['the rule turned off', ['delete db'], [newer()], { guard: { confirm_losses: false } }, false],
])('with %s', async (_, changes, others, { told, guard = {} }, refused) => {
  const plan = { effects: effects(...changes), stored: { id: 'own', told, others: async () => others } };
  expect(await confirmLosses(plan, { guard, build: build('7'), applying: true })).toHaveLength(Number(refused));
});
