import { describe, expect, test } from '@jest/globals';
import { addressesIn, ageLease, byHand } from '../support/backends.ts';
import { behindProxy } from '../support/disturbances.ts';
import { repo, running, trace } from '../support/resource.ts';

test('an outage just after the apply does not lose its record, though it outlasts the usual retries', async () => {
  const [infra, proxy] = await behindProxy({ max_retries: null });
  const created = trace();
  let refused = 0;
  proxy.rule = ({ ours }) => ours && created.lines().length > 0 && ++refused <= 6 && 503;
  const { version, log } = await infra.apply(repo(running('it', created.echo('created'))));
  expect(log).toContain('A request keeps failing, and is tried for up to 5m');
  expect(await infra.check()).toEqual([version]);
});

describe('a state that the engine cannot write', () => {
  const isStateWrite = ({ method, path }) => method === 'PUT' && /tfstate(\?|$)/.test(path);
  const inputs = repo('resource "terraform_data" "it" { input = "in-the-state-only" }');
  async function failing(rule, settings) {
    const [infra, proxy] = await behindProxy({}, { delete_on_failure: true, ...settings });
    const plan = await infra.plan(inputs);
    let refused = 0;
    proxy.rule = (request) =>
      isStateWrite(request) && ++refused
        ? rule(request, refused)
        : refused > 0 && request.ours && rule(request, refused);
    const failed = await infra.refusePlan(plan);
    proxy.rule = undefined;
    expect(failed.log.slice(failed.log.indexOf('==> Applying'))).not.toMatch(/in-the-state-only|has destroyed/);
    return [infra, failed];
  }

  test('is pushed again', async () => {
    const [infra, { log }] = await failing((request, count) => isStateWrite(request) && count < 3 && 403);
    expect(log).toContain('Nothing was lost');
    expect(addressesIn(await infra.backend.state('prod'))).toEqual(['terraform_data.it']);
  });

  const TF_ENCRYPTION =
    'key_provider "pbkdf2" "k" {\n passphrase = "a long enough passphrase"\n iterations = 200000\n}\nmethod "aes_gcm" "m" { keys = key_provider.pbkdf2.k }\nstate { method = method.aes_gcm.m }';
  test.each([
    ['in clear', {}],
    ['that OpenTofu encrypts', { engine: 'opentofu', env: { TF_ENCRYPTION }, encryption_key: 'key' }],
  ])('is kept in the store, %s, and restored before the next plan', async (_, settings) => {
    const [infra, { log }] = await failing((request) => isStateWrite(request) && 403, settings);
    expect(log).toContain('The next put restores it');
    expect((await infra.apply(inputs, { plan_only: true })).metadata.changes).toBe('no changes');
    expect((await infra.backend.stored()).filter((name) => name.endsWith('/state'))).toEqual([]);
  });

  test('is not restored over a state that has moved since', async () => {
    const [infra] = await failing((request) => isStateWrite(request) && 403);
    await (await byHand(infra.backend, { 'main.tf': 'resource "terraform_data" "by_hand" {}' }))(
      'prod',
      'apply',
      '-auto-approve',
    );
    expect((await infra.failedApply(inputs)).error).toMatch(/neither can replace the other.*terraform_data.it/s);
  });

  test('stays in the container when the store is down too, and can be pushed from there', async () => {
    const [infra, { log }] = await failing(() => 403);
    const [, file] = /fly -t <target> intercept .* cat (\S+) > errored.tfstate\n.*terraform state push/.exec(log);
    await (await byHand(infra.backend))('prod', 'state', 'push', file);
    await ageLease(infra.backend, 'prod');
    expect((await infra.apply(inputs)).metadata.changes).toBe('no changes');
  });
});
