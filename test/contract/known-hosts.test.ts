import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { execaSync } from 'execa';
import fc from 'fast-check';
import { isNamed } from '../../src/provision/tasks/host-keys.ts';
import { freshDir, tool, writeFiles } from '../support/machine.ts';

const KEY = 'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIM2yhUNsy1G51AKMkg4t/ebqXx29Wribe666TQYjMUQ4';
const piece = fc.constantFrom(
  '*',
  '*',
  '?',
  'web',
  'WEB',
  '.',
  '.example.com',
  '[',
  ']',
  ']:2222',
  '10.0.0.',
  '1',
  '+',
);
const pattern = fc
  .tuple(fc.constantFrom('', '', '', '!'), fc.array(piece, { minLength: 1, maxLength: 4 }))
  .map(([sign, pieces]) => sign + pieces.join(''));
const fields = fc
  .sample(fc.array(pattern, { minLength: 1, maxLength: 3 }), { seed: 1, numRuns: 3000 })
  .map((patterns) => patterns.join());
const file = join(writeFiles(freshDir(), { hosts: fields.map((names) => `${names} ${KEY}\n`).join('') }), 'hosts');

test.each(['web', 'web.example.com', '[web.example.com]:2222', '10.0.0.1', '[10.0.0.1]:2222'])(
  'the lines of known_hosts that stand for %s are those that ssh-keygen finds',
  (name) => {
    const { stdout } = execaSync(tool('ssh-keygen'), ['-F', name, '-f', file]);
    const found = [...stdout.matchAll(/found: line (\d+)/g)].map(([, line]) => fields[Number(line) - 1]);
    expect(fields.filter((names) => isNamed(name, names))).toEqual(found);
  },
);
