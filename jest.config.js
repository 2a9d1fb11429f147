import { availableParallelism } from 'node:os';

export default {
  roots: ['test'],
  testMatch: ['**/*.test.ts'],
  transform: { '\\.ts$': './test/support/transform.js' },
  extensionsToTreatAsEsm: ['.ts'],
  globalSetup: './test/support/global-setup.js',
  globalTeardown: './test/support/global-teardown.js',
  testTimeout: 180_000,
  // The tests wait for other processes, so Jest's default of one worker fewer than there are cores leaves some idle.
  maxWorkers: availableParallelism() + 1,
  maxConcurrency: availableParallelism() + 1,
  workerGracefulExitTimeout: 10_000,
};
