// test/fixtures holds objects as a release stored them. They are never changed: every later release must open them.
import { cpSync, readFileSync } from 'node:fs';
import { relative } from 'node:path';
import { expect, test } from '@jest/globals';
import { local, s3 } from '../support/backends.ts';
import { filesUnder, read } from '../support/machine.ts';
import { resource } from '../support/resource.ts';

const FIXTURES = 'test/fixtures/format-1';
const versions = JSON.parse(read(FIXTURES, 'versions.json'));

/** Reads the journal, a report, the record of provisioning, and the files and variables of the saved inputs. */
async function opensWhole(infra, expected) {
  expect(await infra.check()).toEqual(expected);
  expect(await infra.outputs({ version: expected.find(({ serial }) => serial) })).toEqual({ word: 'first' });
  const provision = [{ name: 'note', state_key: 'v1', steps: [{ local: 'false' }] }];
  expect((await infra.put({ action: 'preview', provision })).metadata.changes).toBe('no changes');
}

test('format 1 opens from S3, in clear and encrypted', async () => {
  const infra = resource(s3(), { encryption_key: 'fixture key' });
  const { objects, root, stateKey } = infra.backend;
  for (const file of filesUnder(`${FIXTURES}/s3`)) {
    await objects.put(
      file.endsWith('.tfstate') ? stateKey('prod') : root + relative(`${FIXTURES}/s3`, file),
      readFileSync(file),
    );
  }
  await opensWhole(infra, versions.s3);
  const pending = await infra.get(versions.s3[2], { output_planfile: true });
  expect(pending.json('plan.json').variables.word.value).toBe('second');
  expect(pending.json('summary.json').counts.update).toBe(1);
  expect(pending.file('plan.md')).toContain('"first" -> "second"');
});

test('format 1 opens from workspaces', async () => {
  const infra = resource(local());
  cpSync(`${FIXTURES}/workspaces`, `${infra.source.backend_config.path}.d`, { recursive: true });
  await opensWhole(infra, versions.workspaces);
});
