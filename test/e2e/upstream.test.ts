import { expect, test } from '@jest/globals';
import { s3 } from '../support/backends.ts';
import { holding, repo, resource } from '../support/resource.ts';

test('a plan names the fetched states whose metadata fed it, and no other input', async () => {
  const network = resource(s3(), { env_name: 'shared' });
  const { version } = await network.apply(holding('vpc-1'));
  const fetched = { dir: (await network.get(version)).dir };
  const inputs = repo('variable "value" {}\noutput "vpc" { value = var.value }', {
    network: fetched,
    unused: fetched,
    'other/metadata': '{}',
    'other/version.json': '{"ref": "abc"}',
  });
  const var_files = ['./network/metadata', 'other/metadata', 'network/metadata'];
  const plan = await resource(s3()).plan(inputs, { var_files });

  expect(plan.json('summary.json').upstream).toEqual([
    { input: 'network', env_name: 'shared', serial: Number(version.serial) },
  ]);
  for (const review of [plan.put.log, plan.log, plan.file('plan.md')]) {
    expect(review).toContain(`network: "shared" at serial ${version.serial}`);
  }
});
