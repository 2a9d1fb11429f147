import { expect, test } from '@jest/globals';
import * as args from '../../../src/engine/args.ts';

const common = { lockTimeout: 1500, varFiles: ['all'] };
const parallel = { ...common, parallelism: 3 };
const applying = { engine: 'opentofu', version: '1.12.0', destroy: false, varFiles: [] };
const destroyOn = (engine, version) =>
  args.applyArgs({ varFiles: [] }, 'f', { ...applying, engine, version, destroy: true });

test.each([
  [args.initArgs(common, 'b', {}), 'init -reconfigure -backend-config=b -var-file=all'],
  [
    args.initArgs(common, 'b', { pluginDir: 'p', getModules: false }),
    'init -reconfigure -backend-config=b -plugin-dir=p -get=false -var-file=all',
  ],
  [args.planArgs(common, 'f', {}), 'plan -lock-timeout=2s -out=f -var-file=all'],
  [
    args.planArgs(parallel, 'f', { destroy: true }),
    'plan -lock-timeout=2s -parallelism=3 -out=f -destroy -var-file=all',
  ],
  [
    args.planArgs(common, 'f', { refreshOnly: true, lock: false, targets: ['a.b'], replace: ['c.d'] }),
    'plan -lock-timeout=2s -out=f -refresh-only -lock=false -target=a.b -replace=c.d -var-file=all',
  ],
  [args.showArgs('f'), 'show -json f'],
  [args.applyArgs(common, 'f', applying), 'apply -lock-timeout=2s f'],
  [destroyOn('opentofu', '1.12.0'), 'apply -suppress-forget-errors f'],
  [destroyOn('opentofu', '1.11.5'), 'apply f'],
  [destroyOn('terraform', '1.15.5'), 'apply f'],
  [
    args.applyArgs(parallel, 'f', { ...applying, varFiles: ['some'] }),
    'apply -lock-timeout=2s -parallelism=3 -var-file=some f',
  ],
  [args.untaintArgs(common, 'a.b'), 'untaint -lock-timeout=2s a.b'],
  [args.pullArgs(), 'state pull'],
  [args.pushArgs(common, 'f', true), 'state push -lock-timeout=2s -force f'],
  [args.deleteWorkspaceArgs(common, 'w'), 'workspace delete -lock-timeout=2s w'],
  [args.deleteWorkspaceArgs(common, 'w', true), 'workspace delete -force -lock=false w'],
  [args.unlockArgs('id'), 'force-unlock -force id'],
])('the arguments %j', (built, expected) => {
  expect(built.join(' ')).toBe(expected);
});

test('an address with spaces and quotes stays one argument', () => {
  expect(args.planArgs(common, 'f', { targets: ['a.b["x -destroy"]'] })).toContain('-target=a.b["x -destroy"]');
});
