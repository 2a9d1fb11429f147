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
  for (let index = 0; index < roundsFor(size); index++) {
    for (const side of index % 2 === 0 ? [0, 1] : [1, 0]) {
      await createThenUpdate(size, async (name, script, request, inputs) => {
        const { ms, result } = await step(script, request, inputs, builds[side]);
        times[side][name] = [...(times[side][name] ?? []), ms];
        return result;
      });
    }
  }
  for (const [side, build] of builds.entries()) {
    await createThenUpdate(size, async (name, script, request, inputs) => {
      counts[side][name] = await counted(script, request, inputs, build);
      return counts[side][name].result;
    });
  }
  return Object.keys(times[0]).map((name) => ({
    name,
    ms: times.map((side) => Math.round(median(side[name]))),
    requests: counts.map((side) => side[name].requests),
    processes: counts.map((side) => side[name].engines),
  }));
}

/** No step on S3 may need more time, requests or engine processes than in the last release. */
export async function againstRelease() {
  const builds = [{}, { dist: await released(1) }];
  const [rows, missed] = [[], []];
  for (const size of SIZES) {
    for (const { name, ...figures } of await measure(size, builds)) {
      rows.push([name, size, ...Object.values(figures).flat()]);
      for (const [unit, [now, then]] of Object.entries(figures)) {
        if (now > then * (unit === 'ms' ? TOLERANCE : 1)) missed.push(`${name}, ${size}: ${now} ${unit}, was ${then}`);
      }
    }
  }
  const head = ['Step', 'Resources', ...['ms', 'S3 requests', 'Engine processes'].flatMap((unit) => [unit, 'Then'])];
  printTable('Against the last release, on S3', head, rows);
  return missed;
}
