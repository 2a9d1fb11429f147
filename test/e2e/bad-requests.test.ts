import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { pg, s3 } from '../support/backends.ts';
import { freePort, freshDir, writeFiles } from '../support/machine.ts';
import { fails, holding, repo, resource, start, watchedEngine } from '../support/resource.ts';

test.each([
  [{ plan_onyl: true }, '"plan_onyl" in params is unknown. Did you mean "plan_only"?'],
  [{ action: 'destory' }, 'cannot be "destory". Did you mean "destroy"?'],
  [{ guard: { protects: [] } }, '"protects" in params.guard is unknown. Did you mean "protect"?'],
  [{ plan_only: 'yes' }, 'params.plan_only must be true or false'],
  [{ lock_timeout: '5 minutes' }, 'must be a duration'],
  [{ backend_type: 's3' }, '"backend_type" in params belongs in source'],
  [{ output_module: 'x' }, 'has not worked since Terraform 0.12'],
  [{ action: 'destroy', replace: ['a.b'] }, 'params.replace would have no effect with "action: destroy"'],
  [{ plan: 'infra', targets: ['a.b'] }, 'params.targets would have no effect when a stored plan is applied'],
  [{ action: 'unlock' }, 'needs "lock_id"'],
  [{ action: 'retire' }, 'needs "match"'],
  [{ guard: { protect: ['aws_instance'] } }, 'is not an address pattern'],
  [{ terraform_source: 'rpeo' }, 'terraform_source: "rpeo" does not exist. This step\'s inputs are: repo.'],
  [{ terraform_source: null }, 'terraform_source is missing'],
  [{ terraform_source: '..' }, "lies outside this step's inputs"],
  [{ var_files: ['repo/none.yml'] }, 'var_files: "repo/none.yml" does not exist'],
  [{ include: ['none'] }, 'include: "none" does not exist'],
  [{ plan: 'repo' }, '"repo" has no version.json'],
  [{ engine_path: 'repo/none' }, 'engine_path "repo/none" is not an executable'],
  [{ env_name: 'a/b' }, '"a/b" cannot name an environment'],
  [{ env_name: '..' }, '".." cannot name an environment'],
  [{ env_name: ' ' }, '"" cannot name an environment'],
  [{ env_name: 'concourse-tf-x' }, 'is reserved'],
])('%j is refused before anything runs', async (params, message) => {
  const engine = watchedEngine();
  const infra = resource(s3(), { engine_path: engine.path });
  expect((await infra.failedApply(holding('a'), params)).error).toContain(message);
  expect(engine.calls()).toEqual([]);
  expect(await infra.backend.objects.list(infra.backend.root)).toEqual([]);
});

test.each([
  [{ storage: {} }, 'Rename it to "migrated_from_storage"'],
  [{ backend_type: 'remote' }, 'makes and keeps plans on its own server'],
  [{ backend_type: 'cloud' }, 'makes and keeps plans on its own server'],
  [{ backend_type: 'http' }, 'Set source.plan_store'],
  [{ backend_type: 'local', backend_config: { path: '/state' } }, 'cannot be used in Concourse'],
  [{ env_pattern: '*' }, 'exclude each other'],
  [{ env_name: null }, 'No environment is named'],
  [{ env: { PATH: '/nowhere' } }, 'Terraform is missing'],
  [{ engine: 'opentofu', env: { PATH: '/nowhere' } }, 'OpenTofu is missing'],
])('the source %j is refused', async (source, message) => {
  expect((await resource(s3(), source).failedApply(holding('a'))).error).toContain(message);
});

test.each(['check', 'in', 'out'])(
  '%s answers a malformed request with one message that does not quote it',
  async (step) => {
    expect((await fails(start(step, '{"source": {"secret": "s3cr3t"'))).log.trim()).toBe(
      'Error: The request on standard input is not valid JSON.',
    );
    expect((await fails(start(step, { source: null, version: { env_name: 'a' } }))).error).toContain(
      'Set source.backend_type',
    );
  },
);

test('a put in a directory that does not exist is refused', async () => {
  const { source } = resource(s3());
  const { log } = await fails(start('out', { source }, { dir: join(freshDir(), 'gone') }));
  expect(log.trim()).toMatch(/^Error: The directory ".*gone" does not exist\.$/);
});

test('a directory with no configuration is refused, because its plan would delete everything', async () => {
  expect((await resource(s3()).failedApply({ 'repo/README.md': '' })).error).toContain('holds no configuration files');
});

test('a missing bucket, wrong credentials and an unreachable server are three errors', async () => {
  const errorWith = async (config) => (await resource(s3({ max_retries: 1, ...config })).failedCheck()).error;
  expect(await errorWith({ bucket: 'absent' })).toContain('the bucket does not exist');
  expect(await errorWith({ secret_key: 'wrong-secret' })).toContain('refused the credentials');
  expect(await errorWith({ endpoints: { s3: `http://127.0.0.1:${await freePort()}` } })).toContain('is unreachable');
});

test('a missing database, a wrong user and an unreachable server are three errors', async () => {
  const { conn_str } = pg().source.backend_config;
  const errorWith = async (from, to) =>
    (
      await resource({
        source: { backend_type: 'pg', backend_config: { conn_str: conn_str.replace(from, to) } },
      }).failedCheck()
    ).log;
  expect(await errorWith(/\w+\?/, 'absent?')).toContain('database "absent" does not exist');
  expect(await errorWith('tf:', 'nobody:')).toContain('role "nobody" does not exist');
  expect(await errorWith(/:\d+\//, `:${await freePort()}/`)).toContain('connection refused');
});

test('input past a limit is refused with the cause', async () => {
  const engine = watchedEngine();
  const infra = resource(s3(), { engine_path: engine.path });
  expect((await infra.failedApply({}, { vars: { big: 'x'.repeat(2 ** 24) } })).error).toContain(
    'The request is larger than the limit of 16 MiB',
  );

  const sparse = (name, mib) => {
    const dir = writeFiles(freshDir(), repo('', { [name]: '' }));
    truncateSync(join(dir, name), mib * 2 ** 20);
    return { dir };
  };
  const variables = await infra.failedApply({}, { var_files: ['repo/big.yml'] }, sparse('repo/big.yml', 17));
  expect(variables.error).toContain('"repo/big.yml" is larger than the limit of 16 MiB');
  expect(engine.calls()).toEqual([]);
});
