import Sequencer from '@jest/test-sequencer';

/** The files that take longest, or mostly wait. If one of them came last, a core would be idle until it ended. */
const SLOW = /(bad-workers|drift|examples|large-logs|main-job|moving-history|stored-objects|sweep|unsaved-state)\.test/;

export default class extends (Sequencer.default ?? Sequencer) {
  sort(tests) {
    return super.sort(tests).toSorted((a, b) => SLOW.test(b.path) - SLOW.test(a.path));
  }
}
