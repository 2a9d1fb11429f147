import { s3 } from '../test/support/backends.ts';
import { released } from '../test/support/released.ts';
import { counted, median, printTable, step } from './measure.ts';
import { configuration, round, roundsFor, SIZES } from './ratios.ts';

/** Timing is not exact, so a step counts as slower only beyond this. */
const TOLERANCE = 1.05;

/** Each round creates all resources in a new backend, and then updates them. */
async function createThenUpdate(size, run) {
  const source = { ...s3().source, env_name: 'prod' };
  for (const work of ['create', 'update']) {
    await round(source, configuration(size, work), (name, ...request) => run(`${name}, ${work}`, ...request));
  }
}

async function measure(size, builds) {
  const [times, counts] = [builds.map(() => ({})), builds.map(() => ({}))];
  // The builds take turns at every step, so that a slow spell of the machine meets both.
  let turn = Promise.resolve();
  const timedRound = (side) =>
    createThenUpdate(size, (name, script, request, inputs) => {
      turn = turn.then(async () => {
        const { ms, result } = await step(script, request, inputs, builds[side]);
        times[side][name] = [...(times[side][name] ?? []), ms];
        return result;
      });
      return turn;
    });
  for (let index = 0; index < roundsFor(size); index++) await Promise.all([index % 2, 1 - (index % 2)].map(timedRound));
  for (const [side, build] of builds.entries()) {
    await createThenUpdate(size, async (name, script, request, inputs) => {
      counts[side][name] = await counted(script, request, inputs, build);
      return counts[side][name].result;
    });
  }
  return Object.keys(times[0]).map((name) => ({
    name,
    ms: times.map((side) => Math.round(median(side[name]))),
    ratio: median(times[0][name].map((ms, index) => ms / times[1][name][index])),
    requests: counts.map((side) => side[name].requests),
    processes: counts.map((side) => side[name].engines),
  }));
}

/** No step on S3 may need more time, requests or engine processes than in the last release. */
export async function againstRelease() {
  const builds = [{}, { dist: await released(1) }];
  const [rows, missed] = [[], []];
  for (const size of SIZES) {
    for (const { name, ms, ratio, ...counts } of await measure(size, builds)) {
      rows.push([name, size, ...ms, ratio.toFixed(2), ...Object.values(counts).flat()]);
      if (ratio > TOLERANCE) missed.push(`${name}, ${size}: ${ratio.toFixed(2)} times as long`);
      for (const [unit, [now, then]] of Object.entries(counts)) {
        if (now > then) missed.push(`${name}, ${size}: ${now} ${unit}, was ${then}`);
      }
    }
  }
  const head = ['Step', 'Resources', 'ms', 'Then', 'Ratio', 'S3 requests', 'Then', 'Engine processes', 'Then'];
  printTable('Against the last release, on S3', head, rows);
  return missed;
}
