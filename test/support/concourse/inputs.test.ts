import { describe, expect, test } from '@jest/globals';
import { CONCOURSE_VERSIONS } from './concourse.ts';
import { inMemory } from './in-memory.ts';

describe.each(CONCOURSE_VERSIONS)('Concourse %s', (version) => {
  const play = (jobs, settings) => inMemory(jobs, { version, ...settings });
  const handOver = (plan, get = {}) => play({ up: plan, down: [{ get: 'r', passed: ['up'], ...get }] });

  describe('passed', () => {
    test('offers the first put of a build', async () => {
      const { ci, given } = handOver([{ put: 'r' }, { put: 'r' }]);
      await ci.run('up');
      expect(await given('down')).toBe('p1');
    });

    test('offers the first round of an across', async () => {
      const across = [{ var: 'env', values: ['eu', 'us'] }];
      const { ci, given } = handOver([{ across, put: 'r', params: { v: '((.:env))' } }]);
      await ci.run('up');
      expect(await given('down')).toBe('eu');
    });

    test('offers a put before a get', async () => {
      const { ci, find, given } = handOver([{ get: 'r' }, { put: 'r' }]);
      await find('r', 'a');
      await ci.run('up');
      expect(await given('down')).toBe('p1');
    });

    test('offers the newest build, even if its version is older', async () => {
      const { ci, find, given } = handOver([{ get: 'r' }]);
      await find('r', 'a', 'b');
      await ci.run('up');
      ci.pin('r', { v: 'a' });
      await ci.run('up');
      ci.unpin('r');
      expect(await given('down')).toBe('a');
    });

    test('offers nothing of a failed build', async () => {
      const { ci } = handOver([{ put: 'r' }, { put: 's', params: { fail: 1 } }]);
      await ci.run('up');
      expect((await ci.run('down')).status).toBe('pending');
    });

    test('ranks a rerun above its original', async () => {
      const { ci, given } = handOver([{ put: 'r' }]);
      await ci.rerun(await ci.run('up'));
      expect(await given('down')).toBe('p2');
    });

    test('ranks a rerun below a later build', async () => {
      const { ci, given } = handOver([{ put: 'r' }]);
      const first = await ci.run('up');
      await ci.run('up');
      await ci.rerun(first);
      expect(await given('down')).toBe('p2');
    });

    test('moves on to the next version of the build if one is disabled', async () => {
      const { ci, given } = handOver([{ put: 'r' }, { put: 'r' }]);
      await ci.run('up');
      ci.disable('r', { v: 'p1' });
      expect(await given('down')).toBe('p2');
    });

    test('offers the version of the build that fits the pin', async () => {
      const { ci, given } = handOver([{ put: 'r' }, { put: 'r' }]);
      await ci.run('up');
      ci.pin('r', { v: 'p2' });
      expect(await given('down')).toBe('p2');
    });

    test('skips a whole build if the history lacks its first version', async () => {
      const { ci, find, given } = handOver([{ put: 'r' }, { put: 'r' }]);
      await ci.run('up');
      await ci.run('up');
      ci.changeSource('r', { changed: true });
      await find('r', 'p1', 'p4');
      expect(await given('down')).toBe('p1');
    });

    test('gives gets that name the same job the versions of one build', async () => {
      const { ci, given } = play({
        up: [{ put: 'r' }, { put: 's' }],
        down: ['r', 's'].map((get) => ({ get, passed: ['up'] })),
      });
      await ci.run('up');
      await ci.run('up');
      ci.disable('s', { v: 'p4' });
      expect(await given('down')).toBe('p1');
    });

    test('with two jobs, offers a version that passed both', async () => {
      const { ci, find, given } = play({
        one: [{ get: 'r' }],
        two: [{ get: 'r' }],
        down: [{ get: 'r', passed: ['one', 'two'] }],
      });
      await find('r', 'a');
      await ci.run('one');
      await ci.run('two');
      await find('r', 'b');
      await ci.run('one');
      expect(await given('down')).toBe('a');
    });

    test('with two jobs, needs the second to list the version first', async () => {
      const { ci } = play({
        one: [{ put: 'r' }],
        two: [{ get: 'r' }, { put: 'r' }],
        down: [{ get: 'r', passed: ['one', 'two'] }],
      });
      await ci.run('one');
      await ci.run('two');
      expect((await ci.run('down')).status).toBe('pending');
    });

    test('with version: every, steps through the builds and takes one version of each', async () => {
      const { ci, had } = handOver([{ put: 'r' }, { put: 'r' }], { trigger: true, version: 'every' });
      await ci.run('up');
      await ci.settle();
      await ci.run('up');
      await ci.run('up');
      await ci.settle();
      expect(had('down')).toEqual(['p1', 'p3', 'p5']);
    });
  });

  describe('a get without passed', () => {
    test('takes the latest version that is enabled', async () => {
      const { ci, find, given } = play({ job: [{ get: 'r' }] });
      await find('r', 'a', 'b', 'c');
      ci.disable('r', { v: 'c' });
      expect(await given('job')).toBe('b');
    });

    test('with version: every, starts at the latest and then leaves none out', async () => {
      const { ci, find, had } = play({ job: [{ get: 'r', trigger: true, version: 'every' }] });
      await find('r', 'a', 'b');
      await ci.settle();
      await find('r', 'c', 'd');
      await ci.settle();
      expect(had('job')).toEqual(['b', 'c', 'd']);
    });
  });

  describe('a pin', () => {
    test('need only give some fields of the version', async () => {
      const { ci, type, given } = play({ job: [{ get: 'r' }] });
      type.check = () => ({ answer: ['a', 'b'].map((v) => ({ v, more: 'fields' })) });
      await ci.check('r');
      ci.pin('r', { v: 'a' });
      expect(await given('job')).toBe('a');
    });

    test('binds a get under another name', async () => {
      const { ci, find, given } = play({ job: [{ get: 'other', resource: 'r' }] });
      await find('r', 'a', 'b');
      ci.pin('r', { v: 'a' });
      expect(await given('job', 'other')).toBe('a');
    });

    test('can stand in the pipeline', async () => {
      const { find, given } = play({ job: [{ get: 'r' }] }, { r: { version: { v: 'a' } } });
      await find('r', 'a', 'b');
      expect(await given('job')).toBe('a');
    });

    test("yields to the get's own version", async () => {
      const { ci, find, given } = play({ job: [{ get: 'r', version: { v: 'b' } }] });
      await find('r', 'a', 'b', 'c');
      ci.pin('r', { v: 'a' });
      expect(await given('job')).toBe('b');
    });

    test('does not bind a put and its implicit get', async () => {
      const { ci, find } = play({ job: [{ put: 'r' }] });
      await find('r', 'a');
      ci.pin('r', { v: 'a' });
      expect((await ci.run('job')).step('implicit get', 'r').version).toEqual({ v: 'p1' });
    });

    test('survives a wipe, and matches the version when that returns', async () => {
      const { ci, find, given } = play({ job: [{ get: 'r' }] });
      await find('r', 'a', 'b');
      ci.pin('r', { v: 'a' });
      ci.changeSource('r', { changed: true });
      await find('r', 'a', 'b');
      expect(await given('job')).toBe('a');
    });
  });

  describe('a rerun', () => {
    async function ranOnce() {
      const played = play({ job: [{ get: 'r' }] });
      await played.find('r', 'a');
      return { ...played, build: await played.ci.run('job') };
    }

    test("takes the original's versions, whatever is pinned", async () => {
      const { ci, find, build } = await ranOnce();
      await find('r', 'b');
      ci.pin('r', { v: 'b' });
      expect((await ci.rerun(build)).step('get', 'r').version).toEqual({ v: 'a' });
    });

    test("takes today's configuration", async () => {
      const { ci, setJobs, build } = await ranOnce();
      setJobs({ job: [{ get: 'r' }, { put: 's' }] });
      expect((await ci.rerun(build)).stepsOf('put', 's')).toHaveLength(1);
    });

    test('is aborted if its version is gone', async () => {
      const { ci, build } = await ranOnce();
      ci.changeSource('r', { changed: true });
      expect((await ci.rerun(build)).status).toBe('aborted');
    });

    test('is numbered under the original, and uses up no number of the job', async () => {
      const { ci, build } = await ranOnce();
      await ci.rerun(await ci.rerun(build));
      await ci.run('job');
      expect(ci.builds.map(({ name }) => name)).toEqual(['1', '1.1', '1.2', '2']);
    });
  });
});
