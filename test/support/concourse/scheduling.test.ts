import { describe, expect, test } from '@jest/globals';
import { CONCOURSE_VERSIONS } from './concourse.ts';
import { inMemory } from './in-memory.ts';

describe.each(CONCOURSE_VERSIONS)('Concourse %s', (version) => {
  const play = (jobs) => inMemory(jobs, { version });

  describe('triggers', () => {
    test('fire once for a version, even if the build fails', async () => {
      const { ci, find, had } = play({ job: [{ get: 'r', trigger: true, params: { fail: 9 } }] });
      await find('r', 'a');
      await ci.settle();
      ci.wake('job');
      await ci.settle();
      expect(had('job')).toEqual(['a']);
    });

    test('do not fire for a get without trigger', async () => {
      const { ci, find } = play({ job: [{ get: 'r' }] });
      await find('r', 'a');
      await ci.settle();
      expect(ci.builds).toEqual([]);
    });

    test('fire again when the get is renamed', async () => {
      const { ci, find, setJobs } = play({ job: [{ get: 'r', trigger: true }] });
      await find('r', 'a');
      await ci.settle();
      setJobs({ job: [{ get: 'renamed', resource: 'r', trigger: true }] });
      await ci.settle();
      expect(ci.builds).toHaveLength(2);
    });

    test('do not fire for a version that returns after a wipe', async () => {
      const { ci, find, had } = play({ job: [{ get: 'r', trigger: true }] });
      await find('r', 'a');
      await ci.settle();
      ci.changeSource('r', { changed: true });
      await ci.settle();
      expect(had('job')).toEqual(['a']);
    });

    test("loop on the job's own puts", async () => {
      const { ci, find } = play({ job: [{ get: 'r', trigger: true }, { put: 'r' }] });
      await find('r', 'a');
      await expect(ci.settle()).rejects.toThrow('triggers itself for ever');
    });
  });

  test('a build chooses its inputs when it starts, not on the click', async () => {
    const { ci, find, had } = play({ job: [{ get: 'r' }] });
    await find('r', 'a');
    await ci.trigger('job');
    await find('r', 'b');
    await ci.schedule();
    expect(had('job')).toEqual(['b']);
  });

  test('a paused job starts no build', async () => {
    const { ci } = play({ job: [{ put: 'r' }] });
    ci.pause('job');
    const build = await ci.run('job');
    await ci.settle();
    expect(build.status).toBe('pending');
  });

  describe('waking', () => {
    const jobs = { up: [{ put: 'r' }], down: [{ get: 'r', passed: ['up'] }] };

    /** A build of `down` waits for a wiped version. That version is back, and nothing has woken the job since. */
    async function asleep() {
      const played = play(jobs);
      const { ci, find } = played;
      await ci.run('up');
      ci.changeSource('r', { changed: true });
      const build = await ci.run('down');
      await ci.settle();
      await find('r', 'p1');
      return { ...played, build };
    }

    test('a new version does not wake a get with passed', async () => {
      const { ci, build } = await asleep();
      await ci.settle();
      expect(build.status).toBe('pending');
    });

    test.each([
      ['the passed job finishes', ({ ci }) => ci.run('up')],
      ['someone triggers it', ({ ci }) => ci.trigger('down')],
      ['someone schedules it', ({ ci }) => ci.wake('down')],
      ['someone unpauses it', ({ ci }) => ci.unpause('down')],
      ['the pipeline is set', ({ ci }) => ci.changeSource('r', {})],
      ['an input is pinned', ({ ci }) => ci.pin('r', { v: 'p1' })],
      ['an input is unpinned', ({ ci }) => ci.unpin('r')],
      ['a version is disabled', ({ ci }) => ci.disable('r', { v: 'other' })],
      ['a version is enabled', ({ ci }) => ci.enable('r', { v: 'other' })],
      ['an input switches history', ({ ci }) => ci.publishImage('memory') && ci.check('r')],
    ])('a job wakes when %s', async (_, event) => {
      const played = await asleep();
      await event(played);
      await played.ci.schedule();
      expect(played.build.status).toBe('succeeded');
    });

    test('a new version wakes a get without passed', async () => {
      const { ci, find } = play({ job: [{ get: 'r' }] });
      const build = await ci.run('job');
      await ci.settle();
      await find('r', 'a');
      await ci.schedule();
      expect(build.status).toBe('succeeded');
    });
  });
});
