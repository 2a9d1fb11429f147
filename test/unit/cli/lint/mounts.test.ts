import { describe, expect, test } from '@jest/globals';
import { warningsFor } from '../../../support/linting.ts';

const lint = (source, plan) =>
  warningsFor({ env_name: 'prod', ...source }, { job: plan }).filter((text) => !text.startsWith('plan_run may'));
const gets = [{ get: 'repo' }, { get: 'extra' }];
const put = (params, more) => ({ put: 'infra', params, ...more });
const remedy = (list) => [expect.stringContaining(`"inputs: [${list}]" on the step`)];
const absent = (input) => [expect.stringMatching(`needs the input "${input}" .* no earlier step provides it`)];
const ROOT = { terraform_source: 'repo/tf' };
const task = (step) => ({ provision: [{ name: 'deploy', hosts: 'h', steps: [step] }] });

const SHARED = [
  ['var_files', { var_files: ['repo/a.yml', 'extra/b.yml'] }],
  ['vars_from', { vars_from: { vpc: 'extra/vpc_id' } }],
  ['import_files', { import_files: ['extra/ids.yml'] }],
  ['override_files', { override_files: ['./extra/override.tf'] }],
  ['module_override_files src', { module_override_files: [{ src: 'extra/o.tf', dst: 'repo/m' }] }],
  ['module_override_files dst', { module_override_files: [{ src: 'repo/o.tf', dst: 'extra/m' }] }],
  ['engine_path', { engine_path: 'extra/terraform' }],
  ['plugin_dir', { plugin_dir: '../../extra/plugins' }],
];
const PUT_ONLY = [
  ['env_name_file', { env_name_file: 'extra/name' }],
  ['include', { include: ['extra'] }],
  ['a script', task({ script: 'extra/run.sh' })],
  ['an upload', task({ upload: { from: 'extra/site', to: '/srv' } })],
];

describe('each option that names a path', () => {
  test.each(SHARED)('%s in source is not detected', (_, options) => {
    expect(lint(options, [...gets, put(ROOT)])).toEqual(remedy('repo, extra'));
  });

  describe.each([...SHARED, ...PUT_ONLY])('%s in params', (_, options) => {
    const params = { ...ROOT, ...options };

    test.each([undefined, 'all', 'detect', ['repo', 'extra']].map((inputs) => [inputs]))(
      'is mounted with inputs: %j',
      (inputs) => expect(lint({}, [...gets, put(params, { inputs })])).toEqual([]),
    );

    test('is left out by a list', () => {
      expect(lint({}, [...gets, put(params, { inputs: ['repo'] })])).toEqual(remedy('repo, extra'));
    });

    test('must be in the job', () => {
      expect(lint({}, [{ get: 'repo' }, put(params)])).toEqual(absent('extra'));
    });
  });

  test.each([{}, { action: 'discard' }])('plan is left out by a list, beside %j', (more) => {
    const plan = [{ get: 'repo' }, { get: 'infra', passed: ['plan'] }];
    expect(lint({}, [...plan, put({ plan: 'infra', ...more }, { inputs: ['repo'] })])).toEqual(remedy('repo, infra'));
  });

  test('a list in params replaces that in source', () => {
    expect(lint({ var_files: ['extra/a.yml'] }, [...gets, put({ ...ROOT, var_files: ['repo/a.yml'] })])).toEqual([]);
  });
});

describe('terraform_source in source', () => {
  test.each([
    [
      undefined,
      'From Concourse 8.0, the put "infra" does not mount "repo" for source.terraform_source. Add "inputs: [repo]" on the step.',
    ],
    ['detect', 'The put "infra" does not mount "repo" for source.terraform_source. Set "inputs: [repo]" on the step.'],
  ])('gets a full message with inputs: %s', (inputs, message) => {
    expect(lint(ROOT, [...gets, put({ plan_only: true }, { inputs })])).toEqual([message]);
  });

  test.each([undefined, { plan_only: true }, { action: 'preview', fail_on: 'changes' }, { terraform_source: null }])(
    'is needed for %j',
    (params) => expect(lint(ROOT, [...gets, put(params)])).toEqual(remedy('repo')),
  );

  test('is needed for fail_on: changes even if the job does not get it', () => {
    expect(lint(ROOT, [put({ action: 'preview', fail_on: 'changes' })])).toEqual(absent('repo'));
  });

  test('is wanted by a plain preview whose job gets it', () => {
    expect(lint(ROOT, [...gets, put({ action: 'preview' })])).toEqual([
      expect.stringContaining('so it would use the saved inputs. Add "inputs: [repo]"'),
    ]);
  });

  test('is not wanted by a plain preview whose job does not get it', () => {
    expect(lint(ROOT, [put({ action: 'preview' })])).toEqual([]);
  });

  test.each([
    { plan: 'infra' },
    { plan: 'infra', action: 'discard' },
    { action: 'destroy' },
    { action: 'destroy', plan_only: true },
    { action: 'preview', fail_on: 'drift' },
    { action: 'provision', reprovision: ['a.b'] },
    { action: 'retire', match: 'pr-*' },
    { action: 'unlock', lock_id: 'x' },
    { action: '((action))' },
    '((params))',
  ])('and its var_files need no mount for %j', (params) => {
    const source = { ...ROOT, var_files: ['extra/a.yml'] };
    expect(lint(source, [...gets, { get: 'infra', passed: ['plan'] }, put(params)])).toEqual([]);
  });

  test('and a retire needs the input of its except_file', () => {
    expect(lint(ROOT, [...gets, put({ action: 'retire', match: '*', except_file: 'open/names' })])).toEqual(
      absent('open'),
    );
  });

  test('makes a destroy read the other files of source, once it is mounted', () => {
    const source = { ...ROOT, var_files: ['extra/a.yml'] };
    expect(lint(source, [...gets, put({ action: 'destroy' }, { inputs: ['repo'] })])).toEqual(remedy('repo, extra'));
  });

  test('is mounted by any string in params that names its input', () => {
    expect(lint(ROOT, [...gets, put({ vars: { note: 'repo/x' } })])).toEqual([]);
  });

  test('leaves the main job free of warnings with inputs: [repo]', () => {
    const jobs = {
      plan: [{ get: 'repo', trigger: true }, put({ plan_only: true }, { inputs: ['repo'] })],
      apply: [{ get: 'infra', passed: ['plan'] }, put({ plan: 'infra' })],
    };
    expect(warningsFor({ env_name: 'prod', ...ROOT }, jobs)).toEqual([]);
  });
});

describe('a put that uses stored or saved inputs', () => {
  const fetch = { get: 'infra', passed: ['plan'] };

  test('still needs its engine', () => {
    const source = { engine_path: 'extra/terraform' };
    expect(lint(source, [...gets, fetch, put({ plan: 'infra' })])).toEqual(remedy('infra, extra'));
  });

  test('needs no engine to discard', () => {
    expect(lint({ engine_path: 'extra/terraform' }, [fetch, put({ plan: 'infra', action: 'discard' })])).toEqual([]);
  });

  test('needs the var_files of its params to destroy', () => {
    expect(lint({}, [put({ action: 'destroy', var_files: ['extra/a.yml'] })])).toEqual(absent('extra'));
  });

  test("may take a task's files from the saved inputs", () => {
    expect(lint({}, [put({ action: 'provision', ...task({ script: 'repo/run.sh' }) })])).toEqual([]);
  });

  test.each([
    ['the fetched plan', {}, [fetch], {}, remedy('infra')],
    ['the sources, if no plan was fetched', ROOT, gets, {}, remedy('repo')],
    ['no plan beside mounted sources', {}, [...gets, fetch], ROOT, []],
  ])('with plan_run needs %s', (_, source, before, params, expected) => {
    expect(lint(source, [...before, put({ plan_run: true, ...params })])).toEqual(expected);
  });
});

describe('spellings', () => {
  test.each([
    ['source', 'repo', remedy('repo')],
    ['source', './repo/tf/', remedy('repo')],
    ['source', 'repo/((stack))', remedy('repo')],
    ['source', '((directory))', remedy('repo, extra')],
    ['source', '/opt/stack', []],
    ['params', './repo', []],
    ['params', 'repo/((.:stack))', []],
    ['params', '((directory))/tf', []],
    ['params', '((.:loaded))/tf', remedy('repo, extra')],
    ['params', '((vault:directory))', remedy('repo, extra')],
    ['params', '/tmp/build/put/repo/tf', remedy('repo')],
    ['params', 'extra/../repo/tf', remedy('extra, repo')],
  ])('terraform_source in %s as %s', (level, terraform_source, expected) => {
    const options = { source: {}, params: {}, [level]: { terraform_source } };
    expect(lint(options.source, [...gets, put(options.params)])).toEqual(expected);
  });

  test.each([['all'], [['repo']], ['((inputs))'], [['((input))']]])('a hidden path may be mounted by %j', (inputs) => {
    expect(lint({ terraform_source: '((directory))' }, [...gets, put({}, { inputs })])).toEqual([]);
  });

  test.each(['tofu', '/usr/bin/tofu', '((engine))'])('engine_path: %s needs no input', (engine_path) => {
    expect(lint({ engine_path }, [...gets, put({ action: 'destroy' })])).toEqual([]);
  });

  test("a type's defaults count as source", () => {
    const resource_types = [{ name: 'terraform', defaults: ROOT }];
    expect(warningsFor({}, { job: [...gets, put({})] }, { resource_types })).toEqual(remedy('repo'));
  });
});

describe('nested steps', () => {
  const across = [{ var: 'dir', values: ['repo', 'extra'] }];

  test.each([
    ['do', { do: [put({})] }],
    ['try', { try: put({}) }],
    ['in_parallel', { in_parallel: [put({})] }],
    ['in_parallel with steps', { in_parallel: { steps: [put({})] } }],
    ['across', { across, do: [put({})] }],
    ['a hook', { get: 'other', on_failure: put({}) }],
  ])('a put in %s is found', (_, step) => {
    expect(lint(ROOT, [...gets, step])).toEqual(remedy('repo'));
  });

  const output = (name) => ({ outputs: [{ name }] });
  test.each([
    ['a nested get', { in_parallel: [{ do: [{ try: { get: 'repo' } }] }] }],
    ['a get under another name', { get: 'repo', resource: 'code' }],
    ['an implicit get', { put: 'repo' }],
    ["a task's output", { task: 't', config: output('repo') }],
    ['a mapped output', { task: 't', config: output('out'), output_mapping: { out: 'repo' } }],
    ['a task whose file is elsewhere', { task: 't', file: 'ci/t.yml' }],
  ])('%s provides an input', (_, step) => {
    expect(lint({}, [step, put(ROOT)])).toEqual([]);
  });

  test('the remedy keeps an input that may come from a task whose file is elsewhere', () => {
    const plan = [{ get: 'repo' }, { task: 't', file: 'repo/t.yml' }, put({ var_files: ['made/a.yml'] })];
    expect(lint(ROOT, plan)).toEqual(remedy('made, repo'));
  });

  test.each([
    ['a later get', [put(ROOT), { get: 'repo' }]],
    ['a parallel get', [{ in_parallel: [{ get: 'repo' }, put(ROOT)] }]],
    ['a put with no_get', [{ put: 'repo', no_get: true }, put(ROOT)]],
    ['a get inside an across', [{ across, get: 'repo' }, put(ROOT)]],
    ['a get in on_failure', [{ get: 'extra', on_failure: { get: 'repo' } }, put(ROOT)]],
    ['a task with other outputs', [{ task: 't', config: output('out') }, put(ROOT)]],
  ])('%s provides none', (_, plan) => {
    expect(lint({}, plan)).toEqual(absent('repo'));
  });

  test.each([
    ['in_parallel with a limit', [{ in_parallel: { limit: 1, steps: [{ get: 'repo' }, put(ROOT)] } }]],
    ['one round of an across', [{ across, do: [{ get: 'repo' }, put(ROOT)] }]],
    ["a step's hook", [{ get: 'repo', on_success: put(ROOT) }]],
    ["a job's hook", { plan: [{ get: 'repo' }], ensure: put(ROOT) }],
  ])('an input reaches a later step in %s', (_, plan) => {
    expect(lint({}, plan)).toEqual([]);
  });

  test.each([
    ['are detected', across, undefined, []],
    ['are each checked against a list', across, ['repo'], remedy('repo, extra')],
    ['may be anything if their list is a variable', [{ var: 'dir', values: '((.:list))' }], undefined, []],
  ])("the values of an across's variable %s", (_, across, inputs, expected) => {
    expect(lint({}, [...gets, put({ terraform_source: '((.:dir))/tf' }, { across, inputs })])).toEqual(expected);
  });

  test("a field of an across's variable is filled in", () => {
    const stacks = [{ var: 'stack', values: [{ dir: 'missing/tf' }] }];
    expect(lint({}, [put({ terraform_source: '((.:stack.dir))' }, { across: stacks })])).toEqual(absent('missing'));
  });
});
