import { expect, test } from '@jest/globals';
import { readMoves } from '../../../../src/config/moves.ts';
import { importsDue } from '../../../../src/stages/plan/imports.ts';
import { freshDir, writeFiles } from '../../../support/machine.ts';

const moved = (from, to) => `moved {\n from = ${from}\n to = ${to}\n}\n`;
const moves = readMoves(
  writeFiles(freshDir(), {
    'main.tf': `${moved('t.first', 't.old')}${moved('t.old', 't.new')}${moved('t.db', 't.db[ "a" ]')}${moved('module.was', 'module.m["x"]')}`,
    'more.tf.json': JSON.stringify({ removed: [{ from: 't.gone' }, { from: 'module.gone' }] }),
    'm/main.tf': moved('t.inner', 't.in'),
    '.terraform/modules/modules.json': JSON.stringify({ Modules: [{ Key: 'm', Dir: 'm' }] }),
  }),
  'terraform',
);
const declared = ['t.new', 't.db', 't.n', 'module.m.t.in'];
const due = (address, state = []) => {
  const instances = state.map((each) => ({ address: each, id: 'id' }));
  return [...importsDue(new Map([[address, 'id']]), { instances, declared, moves }).keys()];
};

test.each([
  ['t.first["k"]', [], ['t.new["k"]']],
  ['t.db', [], ['t.db["a"]']],
  ['t.db["b"]', ['t.db["a"]'], ['t.db["b"]']],
  ['module.was.t.inner[0]', [], ['module.m["x"].t.in[0]']],
  ['t.db', ['t.db["a"]'], []],
  ['t.new', ['t.first'], []],
  ['t.n', ['t.n[0]'], []],
  ['t.n', ['t.n["k"]'], []],
  ['t.deleted', ['t.deleted'], []],
  ['t.gone[1]', [], []],
  ['module.gone["x"].t.any', [], []],
])('%s, with a state of %j, imports %j', (address, state, expected) => {
  expect(due(address, state)).toEqual(expected);
});

test.each(['t.nwe', 't.gone2', 't.inner', 'module.was.t.typo', 'module.n.t.in'])('%s is refused', (address) => {
  expect(() => due(address)).toThrow('is neither in the configuration nor in the state');
});
