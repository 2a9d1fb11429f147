// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Terraform's templates
// `bundle: modules` stores little, and the apply still has the files that the plan had, and no others.
import { randomBytes } from 'node:crypto';
import { expect, test } from '@jest/globals';
import { s3 } from '../support/backends.ts';
import { resource, running, trace } from '../support/resource.ts';

const STACK = { terraform_source: 'repo/stacks/app' };
const MODULES = { ...STACK, bundle: 'modules' };
const unrelated = (count) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`repo/stacks/${n}.bin`, randomBytes(20e6 / count)]));

/** Shell text for paths that no scanner can see. */
const unforeseen = (paths) => `$(echo ${btoa(paths)} | base64 -d)`;

async function storedSize(backend) {
  const objects = await Promise.all((await backend.stored()).map((name) => backend.object('prod', name)));
  return Buffer.concat(objects).length;
}

test('stores the modules and what they name, and nothing of 20 MB beside them', async () => {
  const [infra, seen] = [resource(s3(), { bundle: 'modules' }), trace()];
  const commit = (word) => ({
    'repo/.terraform-version': word,
    'repo/stacks/app/main.tf': `module "outer" { source = "../../modules/outer" }
      ${running('it', `sh ../../scripts/run.sh; cat ${unforeseen('../../extra/data ../../.terraform-version')} >> ${seen.path}`)}`,
    'repo/stacks/app/linked.tf': { link: '../../shared/linked.tf' },
    'repo/shared/linked.tf': running('end', 'sh ../../scripts/end.sh', '', 'destroy'),
    'repo/modules/outer/main.tf': 'module "inner" { source = "../inner" }',
    'repo/modules/inner/main.tf': running('it', `cat \${path.module}/$(echo own) >> ${seen.path}`),
    'repo/modules/inner/own': `own ${word}\n`,
    'repo/scripts/run.sh': seen.echo(`run ${word}`),
    'repo/scripts/end.sh': seen.echo(`end ${word}`),
    'repo/extra/data': `included ${word}\n`,
  });
  const files = { ...commit('old'), 'repo/.terraform-version': '1.15.5\n', ...unrelated(20) };
  const plan = await infra.plan(files, { ...STACK, include: ['repo/extra'] });
  expect(await storedSize(infra.backend)).toBeLessThan(100_000);
  expect(plan.put.log).not.toContain('bundle: modules');
  await infra.applyPlan(plan);
  await infra.put({ action: 'destroy' }, commit('new'));
  expect(seen.lines().sort()).toEqual(['1.15.5', 'end old', 'included old', 'own old', 'run old']);
});

test.each([
  ['the same commit, it stays', 'old', 'old'],
  ['a newer commit, it is set aside', 'new', 'absent'],
])('a file that cannot be foreseen is not stored: with %s', async (_, mounted, read) => {
  const [infra, seen] = [resource(s3()), trace()];
  const commit = (word) => ({
    'repo/stacks/app/main.tf': running('it', `(cat ${unforeseen('../../hidden')} || echo absent) >> ${seen.path}`),
    'repo/hidden': `${word}\n`,
  });
  const plan = await infra.plan(commit('old'), MODULES);
  await infra.applyPlan(plan, {}, commit(mounted));
  expect(seen.lines()).toEqual([read]);
});

test('stores a directory above the root module if a command runs in it, and a file to sign in with', async () => {
  const [infra, seen] = [resource(s3()), trace()];
  const plan = await infra.plan(
    {
      'repo/stacks/app/main.tf': `resource "terraform_data" "it" {
        provisioner "local-exec" {
          working_dir = "\${path.module}/.."
          command     = "cat ${unforeseen('Makefile')} >> ${seen.path}"
        }
      }
      resource "terraform_data" "none" {
        count = 0
        connection { host = file("../../host") }
        provisioner "remote-exec" { inline = ["true"] }
      }`,
      'repo/host': 'example.test',
      'repo/stacks/Makefile': 'made\n',
    },
    MODULES,
  );
  expect(plan.put.log).toMatch(/Also stored, .*"repo\/host"/);
  await infra.applyPlan(plan);
  expect(seen.lines()).toEqual(['made']);
});

test('a put that stores a large input whole mentions the option', async () => {
  const files = { 'repo/stacks/app/main.tf': 'resource "terraform_data" "it" {}', ...unrelated(2) };
  const { log } = await resource(s3()).apply(files, { ...STACK, plan_only: true });
  expect(log).toMatch(/19 MiB of it lie outside .* set "bundle: modules"/);
});
