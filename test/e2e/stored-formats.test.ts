// test/fixtures holds objects as a release stored them. They are never changed: every later release must open them.
import { cpSync, readFileSync } from 'node:fs';
import { relative } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { local, s3, WORKSPACE_STORE } from '../support/backends.ts';
import { filesUnder, read } from '../support/machine.ts';
import { released } from '../support/released.ts';
import { repo, resource, running } from '../support/resource.ts';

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
  expect(pending.file('plan.html')).toMatch(/<details class="change".*&quot;first&quot; -&gt; &quot;second&quot;/s);
  expect(/<main>.*<\/main>/s.exec(pending.file('plan.html'))[0]).not.toMatch(/undefined|Guard|Commit|<svg/);
});

test('format 1 opens from workspaces', async () => {
  const infra = resource(local());
  cpSync(`${FIXTURES}/workspaces`, `${infra.source.backend_config.path}.d`, { recursive: true });
  await opensWhole(infra, versions.workspaces);
});

test('format 2, a preview that holds an error, opens from S3', async () => {
  const [infra, fixtures] = [resource(s3()), 'test/fixtures/format-2'];
  for (const file of filesUnder(`${fixtures}/s3`)) {
    await infra.backend.objects.put(infra.backend.root + relative(`${fixtures}/s3`, file), readFileSync(file));
  }
  const preview = await infra.get(JSON.parse(read(fixtures, 'version.json')));
  expect(preview.json('summary.json').error).toContain('undeclared input variable');
  expect(preview.file('plan.md')).toContain('unknown, because the plan failed');
});

describe.each([['s3', s3], WORKSPACE_STORE])('on %s, beside the release that wrote format 1', (_, store) => {
  const inputs = repo(`variable "word" {}\n${running('it', 'cat note.txt')}output "word" { value = var.word }`, {
    'repo/note.txt': 'from the bundle',
  });
  const params = { vars: { word: 'reviewed' } };

  test('its pending plan is applied, and the environment is then destroyed by name', async () => {
    const infra = resource(store());
    const applied = await infra.applyPlan(await infra.plan(inputs, params, { dist: await released(1) }));
    expect(applied.metadata.word).toBe('reviewed');
    expect(applied.log).toContain('from the bundle');
    expect((await infra.put({ action: 'destroy' })).version.destroyed).toBe('true');
  });
});
