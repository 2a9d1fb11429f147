import { expect, test } from '@jest/globals';
import { stringify } from 'yaml';
import { examine } from '../../../src/cli/lint/lint.ts';
import { parsePipeline } from '../../../src/cli/pipeline.ts';
import { resolvePut } from '../../../src/options/put.ts';

const task = { name: 't', hosts: 'h', steps: [{ run: 'true' }] };
const retire = { action: 'retire', match: '*' };
const lintErrors = (source, params) => {
  const resources = [{ name: 'infra', type: 'terraform', source }];
  const text = stringify({ resources, jobs: [{ name: 'j', plan: [{ put: 'infra', params }] }] });
  return examine(parsePipeline(text, 'p.yml')).errors.map(({ message }) => message);
};

const REFUSED = [
  ['params.targets[0]', {}, { action: 'destroy', targets: [null] }],
  ['params.targets', {}, { action: 'destroy', targets: [] }],
  ['params.targets', {}, { action: 'destroy', targets: null }],
  ['params.replace[1]', {}, { replace: ['a.b', null] }],
  ['params.var_files[0]', {}, { var_files: [null] }],
  ['params.guard.protect[0]', { guard: { protect: ['a.b'] } }, { guard: { protect: [null] } }],
  ['source.guard.protect', { guard: { protect: null } }, {}],
  ['params.guard.max_destroy', {}, { guard: { max_destroy: null } }],
  ['params.plan', {}, { plan: null, terraform_source: 'repo' }],
  ['params.plan_run', {}, { plan_run: null }],
  ['params.plan_only', {}, { action: 'destroy', plan_only: null }],
  ['params.refresh_only', {}, { refresh_only: null }],
  ['params.fail_on', {}, { action: 'preview', fail_on: null }],
  ['params.env_name', { env_name: 'prod' }, { action: 'destroy', env_name: null }],
  ['params.env_name_file', { env_name: 'prod' }, { env_name_file: null }],
  ['params.dry_run', {}, { ...retire, dry_run: null }],
  ['params.except_file', {}, { ...retire, except_file: null }],
  ['params.vars_from.vpc', {}, { vars_from: { vpc: null } }],
  ['params.idle_for', {}, { ...retire, idle_for: null }],
  ['params.group_by', {}, { ...retire, group_by: null }],
  ['source.encryption_key', { encryption_key: null }, {}],
  ['source.encryption_key[0]', { encryption_key: [null, 'old-key'] }, {}],
  ['source.known_hosts', { private_key: 'key', known_hosts: null }, {}],
  ['params.ssh.host_keys', {}, { provision: [task], ssh: { host_keys: '' } }],
  ['params.ssh.host_keys.web', {}, { provision: [task], ssh: { host_keys: { web: null } } }],
  ['params.provision[0].hosts.web', {}, { provision: [{ ...task, hosts: { web: null } }] }],
  ['params.provision[0].steps[0].run[0]', {}, { provision: [{ ...task, steps: [{ run: [null, 'b'] }] }] }],
];

test.each(REFUSED)('a put refuses an empty %s', (name, source, params) => {
  expect(() => resolvePut('/', source, params)).toThrow(`${name} is empty`);
});

test.each(REFUSED)('lint finds an empty %s', (name, source, params) => {
  expect(lintErrors(source, params)).toEqual([expect.stringContaining(`${name} is empty`)]);
});

test.each([
  [{}, { action: null, terraform_source: null, replace: null, targets: [] }, { action: { kind: 'apply' } }],
  [{}, { action: 'preview', plan_only: null }, { action: { kind: 'preview' } }],
  [{}, { plan_only: null, plan_run: true }, { action: { kind: 'stored' } }],
  [{ env_name: null }, { env_name: 'a', env_name_file: null }, { naming: { name: 'a' } }],
  [{ guard: { protect: ['a.b'] } }, { guard: { protect: null } }, { guard: { protect: ['a.b'] } }],
  [{ guard: { max_destroy: 0 } }, { guard: null }, { guard: { max_destroy: 0 } }],
  [{ guard: { protect: ['a.b'] } }, { guard: { protect: [] } }, { guard: { protect: [] } }],
  [{ encryption_key: ['new-key', null] }, {}, { source: { encryptionKeys: ['new-key'] } }],
  [{}, { vars: { a: null, b: [null] }, env: { C: null } }, { variables: [{}, { vars: { b: [null] } }] }],
])('null means absent in the source %j with the params %j', (source, params, settings) => {
  expect(resolvePut('/', source, params)).toMatchObject(settings);
});
