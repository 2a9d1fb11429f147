import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { s3 } from '../support/backends.ts';
import { freshDir, read } from '../support/machine.ts';
import { measuring } from '../support/measuring.ts';
import { holding, resource, watchedEngine } from '../support/resource.ts';
import { startSshd } from '../support/sshd.ts';

/** Bytes, and the MiB that we may use. The first is more than a string can hold. The second is quicker, and too large to hold in its bound. */
const [HUGE, LARGE] = [
  [545e6, 300],
  [150e6, 200],
];
const oneLine = (bytes) => `head -c ${bytes} /dev/zero | tr '\\0' x`;
const manyLines = (bytes) => `yes ${'x'.repeat(999)} | head -c ${bytes}`;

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
  [HUGE, 'an apply, in many lines', (bytes) => engine('apply', manyLines(bytes))],
  [LARGE, 'an apply, in one line of errors', (bytes) => engine('apply', `${oneLine(bytes)} >&2`)],
  [LARGE, 'a plan, in many lines', (bytes) => engine('plan', manyLines(bytes))],
  [LARGE, 'a plan, in one line', (bytes) => engine('plan', oneLine(bytes))],
  [[250e6, 300], 'a task over SSH, in one line of errors', (bytes) => task({ run: `${oneLine(bytes)} >&2` })],
  [LARGE, 'a local task, in many lines', (bytes) => task({ local: manyLines(bytes) })],
])('%j: the bytes from %s reach a log that is read late, in bounded memory', async ([bytes, mib], _, setUp) => {
  const [[settings, params], probe, count] = [setUp(bytes), measuring(), join(freshDir(), 'count')];
  // The reader stalls once the flood has begun.
  const reader = `{ head -c 1000000 >/dev/null; sleep 3; wc -c >${count}; }`;
  const wrapper = ['bash', '-c', `set -o pipefail; { "$@" 2>&1 >&3 | ${reader}; } 3>&1`, 'step'];
  await resource(s3(), settings).put(params, holding('a'), { wrapper, env: probe.env });
  expect(Number(read(count))).toBeGreaterThan(bytes - 1e6);
  expect(probe.usage().mib).toBeLessThan(mib);
});
