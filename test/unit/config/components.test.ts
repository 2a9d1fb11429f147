import { expect, test } from '@jest/globals';
import { installedComponents } from '../../../src/config/components.ts';
import { upgradesBetween } from '../../../src/model/review.ts';
import { freshDir, writeFiles } from '../../support/machine.ts';

const locked = (versions) =>
  installedComponents(
    writeFiles(freshDir(), {
      '.terraform.lock.hcl': Object.entries(versions)
        .map(([name, version]) => `provider "example.com/acme/${name}" {\n  version = "${version}"\n}\n`)
        .join(''),
    }),
  );

test('a provider is upgraded if its locked version differs, and not if it is new or gone', () => {
  expect(
    upgradesBetween(locked({ a: '1.0.0', b: '1.0.0', c: '1.0.0' }), locked({ a: '2.0.0', b: '1.0.0', d: '1.0.0' })),
  ).toEqual([{ kind: 'provider', name: expect.stringContaining('acme/a'), from: '1.0.0', to: '2.0.0' }]);
});
