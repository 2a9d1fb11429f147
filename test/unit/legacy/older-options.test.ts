import { expect, test } from '@jest/globals';
import { stringify } from 'yaml';
import { examine } from '../../../src/cli/lint/lint.ts';
import { parsePipeline } from '../../../src/cli/pipeline.ts';
import { fromOlder } from '../../../src/legacy/older-options.ts';
import { validate } from '../../../src/options/validate.ts';

const source = { backend_type: 's3', backend_config: { bucket: 'b' } };
const taken = (place, given) => validate(place, fromOlder(place, given, source).options);
const linted = (place, given) => {
  const resources = [{ name: 'infra', type: 'terraform', source: place === 'source' ? given : source }];
  const plan = [{ put: 'infra', [place === 'get' ? 'get_params' : 'params']: place === 'source' ? {} : given }];
  return examine(parsePipeline(stringify({ resources, jobs: [{ name: 'j', plan }] }), 'p.yml'));
};

const HARMLESS = [
  ['get', { terraform_source: 'repo' }, {}],
  ['get', { env_name: 'a', output_statefile: true }, { output_statefile: true }],
  ['get', { vars: { a: 1 }, env: { A: 'b' } }, { env: { A: 'b' } }],
  ['get', { plan_only: true }, {}],
  ['get', { action: 'create' }, {}],
  ['get', { backend_config: { bucket: 'b' } }, {}],
  ['put', { action: 'create' }, { action: 'apply' }],
  ['put', { output_statefile: true }, {}],
  ['put', { private_key: '' }, {}],
  ['put', { env_name: '', generate_random_name: true }, { generate_random_name: true }],
  ['put', { plan_run: true, env_name_file: 'f', generate_random_name: true }, { plan_run: true, env_name_file: 'f' }],
  ['source', { plan_only: false }, {}],
  ['source', { generate_random_name: true }, {}],
  [
    'source',
    { migrated_from_storage: { bucket: 'b', bucket_path: 'p', endpoint: '' } },
    { migrated_from_storage: { bucket: 'b', bucket_path: 'p' } },
  ],
];

test.each(HARMLESS)('%s takes %j', (place, given, options) => {
  expect(taken(place, given)).toEqual(options);
});

test.each(HARMLESS)("lint gives the step's warning, and no error, for %s %j", (place, given) => {
  const { errors, warnings } = linted(place, given);
  expect(errors).toEqual([]);
  expect(warnings.map(({ message }) => message)).toContain(fromOlder(place, given, source).warnings[0].message);
});

test.each([
  ['put', { action: 'delete' }, 'cannot be "delete"'],
  ['put', { action: '' }, 'cannot be ""'],
  ['put', { terraform_source: '' }, 'must not be empty'],
  ['get', { action: 'delete' }, 'cannot be "delete"'],
  ['get', { output_statefil: true }, 'Did you mean "output_statefile"?'],
  ['get', { backend_config: { bucket: 'other' } }, 'belongs in source'],
  ['source', { plan_only: true }, "belongs in a put's params"],
  ['source', { action: 'destroy' }, "belongs in a put's params"],
])('%s still refuses %j', (place, given, message) => {
  expect(() => taken(place, given)).toThrow(message);
});
