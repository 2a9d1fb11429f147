import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { execaSync } from 'execa';
import { cloudInitScript } from '../../src/provision/cloud-init.ts';
import { freshDir, script, writeFiles } from '../support/machine.ts';

test.each([
  ['done', 'echo "....status: done"', 0, 'cloud-init is done.'],
  [
    'done with recoverable errors',
    'echo "status: done"; exit 2',
    0,
    'Note: cloud-init is done, with recoverable errors',
  ],
  ['disabled', 'echo "status: disabled"', 0, 'Note: cloud-init is disabled'],
  ['not installed', undefined, 0, 'Note: cloud-init is not installed'],
  ['failed', 'echo "status: error"; [ "$2" = --long ] && echo "detail: no disk"; exit 1', 1, 'detail: no disk'],
  ['wrongly called', 'echo "usage: cloud-init"; exit 2', 1, 'usage: cloud-init'],
  ['endless', 'exec sleep 60', 1, 'did not finish in time'],
])('the wait for a cloud-init that is %s', (_, standIn, exitCode, note) => {
  // Only these programs are on PATH, so the real cloud-init cannot be found.
  const bin = writeFiles(freshDir(), standIn ? { 'cloud-init': script(standIn) } : {});
  for (const name of ['id', 'timeout', 'sleep']) {
    symlinkSync(execaSync('sh', ['-c', `command -v ${name}`]).stdout, join(bin, name));
  }
  const result = execaSync('/bin/sh', ['-c', cloudInitScript(exitCode === 1 && note.includes('finish') ? 1 : 60)], {
    env: { PATH: bin },
    reject: false,
  });
  expect(result.exitCode).toBe(exitCode);
  expect(result.stdout).toContain(note);
});
