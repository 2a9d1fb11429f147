// Prints the tables of docs/performance.md, and fails if a target is missed. Arguments name the parts to run.
import { cpus, totalmem } from 'node:os';
import { pg, s3 } from '../test/support/backends.ts';
import { startServers } from '../test/support/servers.ts';
import { checkGrowth, putGrowth } from './growth.ts';
import { ratios } from './ratios.ts';

const PARTS = {
  s3: () => ratios('S3 store (MinIO)', s3, true),
  pg: () => ratios('Workspace store (PostgreSQL)', pg, false),
  check: checkGrowth,
  growth: putGrowth,
};
const wanted = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
if (!wanted.every((name) => name in PARTS)) throw new Error(`The parts are ${Object.keys(PARTS).join(', ')}.`);

console.log(
  `${cpus().length} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`,
);
const stop = await startServers();
const missed = [];
try {
  for (const name of wanted) missed.push(...(await PARTS[name]()));
} finally {
  await stop();
}
console.log(missed.length > 0 ? `\nMissed:\n${missed.join('\n')}` : '\nEvery target holds.');
process.exit(missed.length > 0 ? 1 : 0);
