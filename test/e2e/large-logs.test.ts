import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { s3 } from '../support/backends.ts';
import { freshDir, read } from '../support/machine.ts';
import { measuring } from '../support/measuring.ts';
import { holding, resource, watchedEngine } from '../support/resource.ts';
import { startSshd } from '../support/sshd.ts';

const BYTES = 545e6;
const ONE_LINE = `head -c ${BYTES} /dev/zero | tr '\\0' x`;
const MANY_LINES = `yes ${'x'.repeat(999)} | head -c ${BYTES}`;

const sshd = await startSshd();
afterAll(() => sshd.stop());

// A wrapper prints the output, as the engine itself would need minutes and gigabytes for it.
const engine = (command, print) => [
  { engine_path: watchedEngine(`[ "$1" != ${command} ] || { ${print}; echo; }`).path },
  { terraform_source: 'repo' },
];
const task = (step) => [
  {},
  { action: 'provision', ssh: sshd.ssh, provision: [{ name: 'big', hosts: '127.0.0.1', steps: [step] }] },
];

test.each([
  ['an apply, in many lines', () => engine('apply', MANY_LINES)],
  ['an apply, in one line of errors', () => engine('apply', `${ONE_LINE} >&2`)],
  ['a plan, in many lines', () => engine('plan', MANY_LINES)],
  ['a plan, in one line', () => engine('plan', ONE_LINE)],
  ['a task over SSH, in one line of errors', () => task({ run: `${ONE_LINE} >&2` })],
  ['a local task, in many lines', () => task({ local: MANY_LINES })],
])('545 MB from %s reach a log that is read late, in under 300 MiB', async (_, setUp) => {
  const [[settings, params], probe, count] = [setUp(), measuring(), join(freshDir(), 'count')];
  // The reader stalls once the flood has begun.
  const reader = `{ head -c 1000000 >/dev/null; sleep 3; wc -c >${count}; }`;
  const wrapper = ['bash', '-c', `set -o pipefail; { "$@" 2>&1 >&3 | ${reader}; } 3>&1`, 'step'];
  await resource(s3(), settings).put(params, holding('a'), { wrapper, env: probe.env });
  expect(Number(read(count))).toBeGreaterThan(BYTES - 1e6);
  expect(probe.usage().mib).toBeLessThan(300);
});
