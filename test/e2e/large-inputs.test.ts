import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { s3 } from '../support/backends.ts';
import { freshDir, writeFiles } from '../support/machine.ts';
import { measuring } from '../support/measuring.ts';
import { holding, repo, resource, running, watchedEngine } from '../support/resource.ts';

/** The options of a put whose inputs hold one file of zeros. */
function withLarge(name, mib) {
  const dir = writeFiles(freshDir(), { [name]: '' });
  truncateSync(join(dir, name), mib * 2 ** 20);
  return { dir };
}

test('a plan that is too large to store is refused before the files are read', async () => {
  const [engine, { env, usage }] = [watchedEngine(), measuring()];
  const infra = resource(s3(), { engine_path: engine.path });
  const large = { ...withLarge('repo/images/disk.img', 20_000), env };
  const { error } = await infra.failedApply(holding('a'), { plan_only: true }, large);
  expect(error).toMatch(/limit is 256 MiB.*repo\/images\/disk.img \(20000 MiB\).*\.terraformignore/s);
  expect(engine.calls()).toEqual([]);
  expect(usage().cpu).toBeLessThan(5000);
});

test('a plan just below the limit is stored and applied in under 300 MiB', async () => {
  const [infra, { env, usage }] = [resource(s3()), measuring()];
  const plan = await infra.plan(holding('a'), {}, { ...withLarge('repo/disk.img', 255), env });
  expect(usage().mib).toBeLessThan(300);
  await infra.applyPlan(plan, {}, {}, { env });
  expect(usage().mib).toBeLessThan(300);
});

test('what .terraformignore names does not count against the limit', async () => {
  const inputs = { ...holding('a'), 'repo/.terraformignore': '\ufeffimages/\r\n' };
  const { log } = await resource(s3()).apply(inputs, {}, withLarge('repo/images/disk.img', 257));
  expect(log).not.toContain('No inputs are saved');
});

test('a direct apply past the limit saves no inputs, and is destroyed only with terraform_source', async () => {
  const infra = resource(s3());
  await infra.apply(holding('small'));
  const { log } = await infra.apply(holding('large'), {}, withLarge('repo/disk.img', 257));
  expect(log).toMatch(/Warning: No inputs are saved.*repo\/disk.img \(257 MiB\)/s);
  expect((await infra.failedPut({ action: 'destroy' })).error).toContain('too large. Give terraform_source');
  const { version } = await infra.apply(holding('large'), { action: 'destroy' }, withLarge('repo/disk.img', 257));
  expect(version.destroyed).toBe('true');
});

test('a named file that does not fit must be mounted unchanged, but only where it is read', async () => {
  const infra = resource(s3());
  const disk = (mib) => withLarge('build/disk.img', mib);
  const plan = await infra.plan(repo(running('it', 'test -s ../build/disk.img')), {}, disk(257));
  expect((await infra.refusePlan(plan)).error).toMatch(
    /"build\/disk.img".*does not have.*Give this put the input "build"/,
  );
  expect((await infra.refusePlan(plan, {}, {}, disk(1))).error).toContain('has in another version');
  await infra.applyPlan(plan, {}, {}, disk(257));
  expect((await infra.put({ action: 'destroy' })).version.destroyed).toBe('true');
});
