import { expect, test } from '@jest/globals';
import { s3 } from '../support/backends.ts';
import { ENGINES, repo, resource } from '../support/resource.ts';

test.concurrent.each(ENGINES)('%s: every option finds a key that the engine escapes', async (engine) => {
  const infra = resource(s3(), { engine });
  const typed = 'terraform_data.x["a\u3000b"]';
  const printed = 'terraform_data.x["a\\u3000b"]';
  const main = `resource "terraform_data" "x" {
    for_each = toset(["a\u3000b"])
    provisioner "local-exec" { command = "true" }
  }`;
  const inputs = repo(main, { 'ids/a.yml': `'${typed}': old` });
  const importing = { import_files: ['ids/a.yml'] };
  expect((await infra.apply(inputs, { ...importing, targets: [typed] })).metadata.changes).toContain('1 imported');

  const again = await infra.plan(inputs, { ...importing, reprovision: [typed] });
  expect(again.json('summary.json')).toMatchObject({ changes: [], provisioning: { reprovision: [printed] } });
  expect((await infra.applyPlan(again)).log).toContain('Running provisioners again on 1 instance');

  const { error } = await infra.failedApply(inputs, { replace: [typed], guard: { protect: [typed] } });
  expect(error).toContain(`would replace ${printed}`);
});
