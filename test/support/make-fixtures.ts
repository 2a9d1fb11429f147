import { resolve } from 'node:path';
import { stopEmulators } from './emulators.ts';
import { makeFixture } from './fixtures.ts';
import { startServers } from './servers.ts';

const [release, dist, ...scenarios] = process.argv.slice(2);
if (scenarios.length === 0) throw new Error('Usage: node scripts/fixtures.js RELEASE DIST SCENARIO...');

const stop = await startServers();
try {
  for (const scenario of scenarios) await makeFixture(release, scenario, resolve(dist));
} finally {
  await Promise.all([stop(), stopEmulators()]);
}
