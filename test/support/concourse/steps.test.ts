import { describe, expect, test } from '@jest/globals';
import { CONCOURSE_VERSIONS } from './concourse.ts';
import { inMemory } from './in-memory.ts';

describe.each(CONCOURSE_VERSIONS)('Concourse %s', (version) => {
  const play = (jobs, settings) => inMemory(jobs, { version, ...settings });

  /** Runs a plan once. The resource `r` has the version `r`, so its file `r/v` holds the name of its own input. */
  async function run(plan, settings) {
    const played = play({ job: plan }, settings);
    await played.find('r', 'r');
    return { ...played, build: await played.ci.run('job') };
  }
  const ran = ({ steps }) => steps.map(({ kind, name }) => `${kind} ${name}`);
  const note = (name) => ({ put: name, resource: 's', no_get: true });
  const failing = { ...note('failing'), params: { fail: 9 } };

  describe("a put's inputs", () => {
    const both = [{ get: 'r' }, { get: 'other', resource: 'r' }];
    const mounted = async (put, settings, before = []) =>
      (await run([...both, ...before, { put: 's', ...put }], settings)).build.step('put', 's').mounted;

    test('are all by default up to 7.14, and detected from 8.0', async () => {
      expect(await mounted({ params: { path: 'r/x' } })).toEqual(version === '7.14' ? ['other', 'r'] : ['r']);
    });

    test('can be all', async () => {
      expect(await mounted({ inputs: 'all' })).toEqual(['other', 'r']);
    });

    test('can be a list, beside which nothing is detected', async () => {
      expect(await mounted({ inputs: ['other'], params: { path: 'r/x' } })).toEqual(['other']);
    });

    test('are an error if the list names one that is missing', async () => {
      expect((await run([{ put: 's', inputs: ['r'] }])).build.status).toBe('errored');
    });

    test.each([
      ['a bare name', { path: 'r' }, ['r']],
      ['a path after dots', { path: './../r/x' }, ['r']],
      ['a string at any depth', { a: [{ b: ['r/x'] }] }, ['r']],
      ['a variable of set-pipeline', { path: '((given))/x' }, ['r']],
      ['no later segment', { path: 'x/r' }, []],
      ['no absolute path', { path: '/r/x' }, []],
      ['no key', { r: true }, []],
      ['no secret', { path: '((secret))/x' }, []],
      ['no loaded variable', { path: '((.:loaded))/x' }, []],
    ])('detection finds %s', async (_, params, expected) => {
      const settings = { vars: { given: 'r' }, secrets: { secret: 'r' } };
      const load = [{ load_var: 'loaded', file: 'r/v' }];
      expect(await mounted({ inputs: 'detect', params }, settings, load)).toEqual(expected);
    });

    test('detection finds a variable of across', async () => {
      const across = [{ var: 'dir', values: ['r'] }];
      expect(await mounted({ across, inputs: 'detect', params: { path: '((.:dir))/x' } })).toEqual(['r']);
    });

    test('detection does not read source', async () => {
      const { build } = await run([{ get: 'r' }, { put: 'r', inputs: 'detect' }], { r: { source: { path: 'r/x' } } });
      expect(build.step('put', 'r').mounted).toEqual([]);
    });
  });

  describe('the cache of gets', () => {
    async function fetchAfterPut(get = {}, between = () => {}) {
      const { ci } = play(
        { up: [{ put: 'r' }], down: [{ get: 'r', passed: ['up'], ...get }] },
        { r: { source: { key: '((key))' } }, secrets: { key: 'old' } },
      );
      await ci.run('up');
      const build = await ci.trigger('down');
      between(ci);
      await ci.schedule();
      return build.step('get', 'r');
    }

    test('is shared with the implicit get, and a hit prints nothing of the resource', async () => {
      expect((await fetchAfterPut()).log).toBe('INFO: found existing resource cache\n');
    });

    test('gives the files again', async () => {
      expect((await fetchAfterPut()).file('v')).toBe('p1\n');
    });

    test.each([
      ['other params', { params: { more: true } }, undefined],
      ['another source', {}, (ci) => ci.rotateSecret('key', 'new')],
      ['another image', {}, (ci) => ci.publishImage('memory')],
      ['another worker', {}, (ci) => ci.clearCache()],
    ])('misses for %s', async (_, get, between) => {
      expect((await fetchAfterPut(get, between)).log).toBe('in p1\n');
    });

    test('keeps nothing of a failed get', async () => {
      const { build } = await run([{ get: 'r', params: { fail: 1 }, attempts: 2 }]);
      expect(build.log).toBe('in failed\nin r\n');
    });
  });

  describe('the implicit get', () => {
    test('has a log of its own', async () => {
      const { build } = await run([{ put: 'r' }]);
      expect(build.steps.map(({ log }) => log)).toEqual(['out p1\n', 'in p1\n']);
    });

    test("replaces the artifact of the step's name", async () => {
      const load = { load_var: 'v', file: 'r/v' };
      const { history } = await run([{ get: 'r' }, { put: 'r' }, load, { put: 's', params: { v: '((.:v))' } }]);
      expect(history('s')).toEqual(['p1']);
    });

    test.each([
      ['with no_get', { no_get: true }],
      ['after a failed put', { params: { fail: 1 } }],
    ])('does not run %s', async (_, fields) => {
      expect(ran((await run([{ put: 'r', ...fields }])).build)).toEqual(['put r']);
    });

    test("leaves its put's version when it fails", async () => {
      const { build, history } = await run([{ put: 's', get_params: { fail: 1 } }]);
      expect(build.status).toBe('failed');
      expect(history('s')).toEqual(['p1']);
    });
  });

  test('a failed put saves no version', async () => {
    expect((await run([failing])).history('s')).toEqual([]);
  });

  describe('attempts', () => {
    test('stop at the first success', async () => {
      const { build } = await run([{ put: 's', params: { fail: 1 }, attempts: 3 }]);
      expect(build.stepsOf('put', 's').map(({ status }) => status)).toEqual(['failed', 'succeeded']);
    });

    test('repeat the put when its implicit get fails', async () => {
      const { build } = await run([{ put: 's', get_params: { fail: 1 }, attempts: 2 }]);
      expect(ran(build)).toEqual(['put s', 'implicit get s', 'put s', 'implicit get s']);
    });

    test('run a hook only after the last', async () => {
      const { build } = await run([{ ...failing, attempts: 2, on_failure: note('hook') }]);
      expect(ran(build)).toEqual(['put failing', 'put failing', 'put hook']);
    });
  });

  describe('across', () => {
    const across = [{ var: 'x', values: ['a', 'b'] }];

    test('runs every combination', async () => {
      const two = [...across, { var: 'y', values: [1, 2] }];
      const { history } = await run([{ across: two, put: 's', params: { v: '((.:x))((.:y))' } }]);
      expect(history('s')).toEqual(['a1', 'a2', 'b1', 'b2']);
    });

    test('keeps its artifacts to itself', async () => {
      const { build } = await run([
        { across, put: 's', inputs: 'all' },
        { put: 'r', inputs: 'all' },
      ]);
      expect(build.steps.filter(({ kind }) => kind === 'put').map(({ mounted }) => mounted)).toEqual([[], [], []]);
    });

    test.each([
      ['goes on after a failure', false, 2],
      ['stops at a failure with fail_fast', true, 1],
    ])('%s', async (_, fail_fast, rounds) => {
      expect((await run([{ across, fail_fast, ...failing }])).build.steps).toHaveLength(rounds);
    });
  });

  describe('hooks', () => {
    const hooks = Object.fromEntries(['on_success', 'on_failure', 'on_error', 'ensure'].map((key) => [key, note(key)]));

    test.each([
      ['success', {}, 'on_success'],
      ['an exit code', { fail: 1 }, 'on_failure'],
      ['an answer that is not JSON', { garble: true }, 'on_error'],
      ['a missing variable', { v: '((missing))' }, 'on_error'],
    ])('after %s', async (_, params, hook) => {
      const { build } = await run([{ ...note('step'), params, ...hooks }]);
      expect(ran(build)).toEqual(['put step', `put ${hook}`, 'put ensure']);
    });

    test("a job's on_failure sees earlier artifacts, and does not save the build", async () => {
      const { build } = await run({ plan: [{ get: 'r' }, failing], on_failure: { ...note('hook'), inputs: 'all' } });
      expect(build.step('put', 'hook').mounted).toEqual(['r']);
      expect(build.status).toBe('failed');
    });
  });

  describe('steps that hold steps', () => {
    test.each([
      ['do stops at a failure', { do: [failing, note('inner')] }, ['put failing']],
      ['try hides a failure', { try: failing }, ['put failing', 'put after']],
      ['in_parallel finishes its other steps', { in_parallel: [failing, note('inner')] }, ['put failing', 'put inner']],
    ])('%s', async (_, step, expected) => {
      expect(ran((await run([step, note('after')])).build)).toEqual(expected);
    });

    test("in_parallel shows a branch's artifact to later steps only", async () => {
      const put = { ...note('put'), inputs: 'all' };
      const { build } = await run([{ in_parallel: { steps: [{ get: 'r' }, put] } }, put]);
      expect(build.stepsOf('put', 'put').map(({ mounted }) => mounted)).toEqual([[], ['r']]);
    });
  });

  test("a task's outputs are artifacts, under their mapped names", async () => {
    const runTask = ({ inputs }) => ({ outputs: { out: inputs.in } });
    const config = { inputs: [{ name: 'in' }], outputs: [{ name: 'out' }] };
    const task = { task: 'copy', config, input_mapping: { in: 'r' }, output_mapping: { out: 'made' } };
    const { build } = await run([{ get: 'r' }, task, { put: 's', inputs: 'all' }], { runTask });
    expect(build.step('put', 's').mounted).toEqual(['made', 'r']);
  });
});
