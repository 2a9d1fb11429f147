import { describe, expect, test } from '@jest/globals';
import { CONCOURSE_VERSIONS } from './concourse.ts';
import { inMemory } from './in-memory.ts';

describe.each(CONCOURSE_VERSIONS)('Concourse %s', (version) => {
  const play = (jobs, settings) => inMemory(jobs, { version, ...settings });
  const withSecret = (jobs) => play(jobs, { r: { source: { key: '((key))' } }, secrets: { key: 'old' } });

  describe('the order of versions', () => {
    test('a check with something new moves all that it returned to the top', async () => {
      const { find, history } = play({});
      await find('r', 'a', 'b');
      await find('r', 'c', 'a');
      expect(history()).toEqual(['b', 'c', 'a']);
    });

    test('a check with nothing new changes nothing', async () => {
      const { find, history } = play({});
      await find('r', 'a', 'b');
      await find('r', 'b', 'a');
      expect(history()).toEqual(['a', 'b']);
    });

    test.each([
      ['a new version becomes the latest', 'c', ['a', 'b', 'c']],
      ['a known version stays where it is', 'a', ['a', 'b']],
    ])('a put of %s', async (_, v, expected) => {
      const { ci, find, history } = play({ job: [{ put: 'r', params: { v } }] });
      await find('r', 'a', 'b');
      await ci.run('job');
      expect(history()).toEqual(expected);
    });

    test.each([
      ['the latest version', undefined, undefined, 'c'],
      ['the pin', { v: 'b' }, undefined, 'b'],
      ['the version that a person gives', { v: 'b' }, { v: 'a' }, 'a'],
    ])('a check starts from %s', async (_, pin, from, v) => {
      const { ci, type, find } = play({});
      await find('r', 'a', 'b', 'c');
      ci.pin('r', pin);
      await ci.check('r', from);
      expect(type.calls.at(-1).version).toEqual({ v });
    });
  });

  describe('wipes', () => {
    test('setting a changed source empties the history at once', async () => {
      const { ci, find, history } = play({});
      await find('r', 'a');
      ci.changeSource('r', { changed: true });
      expect(history()).toEqual([]);
    });

    test('setting the same source keeps the history', async () => {
      const { setJobs, find, history } = play({});
      await find('r', 'a');
      setJobs({ job: [{ get: 'r' }] });
      expect(history()).toEqual(['a']);
    });

    describe.each([
      ['a rotated secret', (ci) => ci.rotateSecret('key', 'new')],
      ['a new image', (ci) => ci.publishImage('memory')],
    ])('%s', (_, change) => {
      async function changed() {
        const played = withSecret({ job: [{ put: 'r' }] });
        await played.find('r', 'a');
        change(played.ci);
        return played;
      }

      test('changes nothing by itself', async () => {
        expect((await changed()).history()).toEqual(['a']);
      });

      test('makes the next check start from nothing', async () => {
        const { ci } = await changed();
        expect((await ci.check('r')).from).toBeUndefined();
      });

      test("leaves only the next put's version", async () => {
        const { ci, history } = await changed();
        await ci.run('job');
        expect(history()).toEqual(['p1']);
      });

      test("makes a poll after a put start from that put's version", async () => {
        const { ci } = await changed();
        await ci.run('job');
        await ci.poll();
        expect(ci.checks.findLast(({ resource }) => resource === 'r').from).toEqual({ v: 'p1' });
      });
    });
  });

  describe('polling', () => {
    const before82 = version === '7.14';
    const up = [{ put: 'r' }];

    test.each([
      ['a triggering get', [{ get: 'r', trigger: true }], ['a'], true],
      ['a get that does not trigger', [{ get: 'r' }], ['a'], before82],
      ['a triggering get with passed', [{ get: 'r', trigger: true, passed: ['up'] }], ['a'], before82],
      ['a get and no versions', [{ get: 'r' }], [], true],
      ['a get with passed and no versions', [{ get: 'r', passed: ['up'] }], [], before82],
      ['only puts', [], ['a'], false],
    ])('after a successful check, of a resource with %s', async (_, plan, names, polled) => {
      const { ci, find, checkedBy } = play({ up, job: plan });
      await find('s');
      await find('r', ...names);
      expect(await checkedBy(() => ci.poll())).toEqual(polled ? ['r'] : []);
    });

    test('goes on until a check succeeds', async () => {
      const { ci, type, checkedBy } = play({ up });
      type.found.r = null;
      await ci.poll();
      expect(await checkedBy(() => ci.poll())).toEqual(['r']);
    });

    test('leaves out a resource with check_every: never', async () => {
      const { ci, checkedBy } = play({ job: [{ get: 'r', trigger: true }] }, { r: { check_every: 'never' } });
      expect(await checkedBy(() => ci.poll())).toEqual(['s']);
    });

    test('a manual build checks its inputs first, from 8.2 only those without passed', async () => {
      const { ci, checkedBy } = play({ up, job: [{ get: 'r', passed: ['up'] }, { get: 's' }] });
      expect(await checkedBy(() => ci.run('job'))).toEqual(before82 ? ['r', 's'] : ['s']);
    });

    test('a manual build does not check a pinned input', async () => {
      const { ci, checkedBy } = play({ job: [{ get: 'r' }, { get: 's' }] });
      ci.pin('r', { v: 'a' });
      expect(await checkedBy(() => ci.run('job'))).toEqual(['s']);
    });

    test('a triggered build checks first, from 8.2, its overdue inputs that do not trigger', async () => {
      const { ci, find, checkedBy } = play({ job: [{ get: 'r', trigger: true }, { get: 's' }] });
      await find('r', 'a');
      await find('s', 'a');
      await ci.poll();
      expect(await checkedBy(() => ci.schedule())).toEqual(before82 ? [] : ['s']);
    });

    test('a triggered build does not check an input that was just checked', async () => {
      const { ci, find, checkedBy } = play({ job: [{ get: 'r', trigger: true }, { get: 's' }] });
      await find('r', 'a');
      await find('s', 'a');
      expect(await checkedBy(() => ci.schedule())).toEqual([]);
    });
  });

  describe('metadata', () => {
    test.each([
      ['a put', { no_get: true }, 'out'],
      ['its implicit get', {}, 'in'],
    ])('is written by %s', async (_, fields, from) => {
      const { ci } = play({ job: [{ put: 'r', ...fields }] });
      await ci.run('job');
      expect(ci.metadata('r', { v: 'p1' })).toEqual({ from });
    });

    test('is written again by a cached get', async () => {
      const { ci } = play({ job: [{ put: 'r', params: { v: 'a' } }] });
      await ci.run('job');
      await ci.run('job');
      expect(ci.metadata('r', { v: 'a' })).toEqual({ from: 'in' });
    });

    test('is a variable of the build from 8.1', async () => {
      const { ci, find } = play({ job: [{ get: 'r' }, { put: 's', params: { v: '((.:r.from))' } }] });
      await find('r', 'a');
      expect((await ci.run('job')).step('put', 's').log).toBe(
        version === '7.14' ? 'undefined vars: .:r.from\n' : 'out in\n',
      );
    });
  });
});
