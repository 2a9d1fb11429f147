// Fails each of our requests to the store in turn. `npm run sweep` tries every case, and ci/test a seeded sample.
import { afterAll, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { addressesIn, ageLease, s3 } from '../support/backends.ts';
import { NATIVE, stopEmulators } from '../support/emulators.ts';
import { startProxy } from '../support/proxy.ts';
import { repo, resource, running, trace } from '../support/resource.ts';

afterAll(stopEmulators);

async function proxiedS3() {
  const proxy = await startProxy();
  return { ...s3({ endpoints: { s3: proxy.endpoint }, max_retries: 2 }), proxy };
}

const BACKENDS = Object.fromEntries([['s3', proxiedS3], ...NATIVE]);
/** The requests of an undisturbed put on an environment that exists. The first test keeps these numbers true. */
const REQUESTS = {
  s3: { plan: 9, apply: 13 },
  gcs: { plan: 9, apply: 13 },
  azurerm: { plan: 9, apply: 13 },
  pg: { plan: 8, apply: 12 },
};
const FAULTS = [503, 'cut', 'lost'];
const casesOf = (backend) =>
  Object.entries(REQUESTS[backend]).flatMap(([step, count]) =>
    Array.from({ length: count }, (_, index) =>
      [...FAULTS.flatMap((fault) => [`${fault} once`, `${fault} from then on`]), 'kill before', 'kill after'].map(
        (fault) => [backend, step, index + 1, fault],
      ),
    ).flat(),
  );
const sampleOf = (cases, size) =>
  fc.sample(fc.shuffledSubarray(cases, { minLength: size, maxLength: size }), { seed: 7, numRuns: 1 })[0];
const cases = Object.keys(REQUESTS).flatMap((backend) =>
  process.env.SWEEP?.split(',').includes(backend)
    ? casesOf(backend)
    : sampleOf(casesOf(backend), backend === 's3' ? 6 : 2),
);

/** Runs a plan or an apply on a live environment, with `fault` at our request number `at`. */
async function disturb(backend, step, at, fault) {
  const [infra, created] = [resource(await BACKENDS[backend](), { lock_timeout: '0' }), trace()];
  const { proxy } = infra.backend;
  const inputs = repo(`resource "terraform_data" "old" {}\n${running('new', created.echo('created'))}`);
  await infra.apply(repo('resource "terraform_data" "old" {}'));
  const plan = step === 'apply' && (await infra.plan(inputs));

  const [kind, when] = fault.split(' ');
  let count = 0;
  const put = plan
    ? infra.startPut({ plan: 'infra' }, plan.inputs)
    : infra.startPut({ terraform_source: 'repo', plan_only: true }, inputs);
  proxy.rule = ({ ours }) => {
    if (!ours || ++count < at || (count > at && when === 'once')) return undefined;
    // After a change the put would go on trying for minutes, so somebody aborts it.
    if (put.log().includes('keeps failing')) put.child.kill('SIGTERM');
    if (kind !== 'kill') return Number(kind) || kind;
    put.child.kill('SIGKILL');
    return when === 'before' ? 'cut' : 'lost';
  };
  const result = await put.done;
  proxy.rule = undefined;
  return { proxy, infra, inputs, plan, created, result, count };
}

const steps = Object.keys(REQUESTS).flatMap((backend) => ['plan', 'apply'].map((step) => [backend, step]));

test.each(steps)('on %s, the sweep covers every request of a %s', async (backend, step) => {
  const { proxy, result, count } = await disturb(backend, step, Number.POSITIVE_INFINITY, 'none');
  proxy.stop();
  expect(result.code).toBe(0);
  expect(count).toEqual(REQUESTS[backend][step]);
});

test.concurrent.each(cases)('on %s, %s, request %i: %s', async (backend, step, at, fault) => {
  const { proxy, infra, inputs, plan, created, result, count } = await disturb(backend, step, at, fault);
  try {
    expect(count).toBeGreaterThanOrEqual(at);
    expect(result.log).not.toContain('This is a bug');
    if (fault.endsWith('once')) expect(result.code).toBe(0);
    const inState = async () => addressesIn(await infra.backend.state('prod')).sort();
    expect(await inState()).toEqual([...created.lines().map(() => 'terraform_data.new'), 'terraform_data.old']);
    const versions = await infra.check();
    if (result.version) expect(versions.at(-1)).toEqual(result.version);
    for (const version of versions) await infra.get(version);

    await ageLease(infra.backend, 'prod');
    const repeat = plan && (await infra.startPut({ plan: 'infra' }, plan.inputs).done);
    if (repeat.code) expect(repeat.log).toMatch(/was interrupted.*Run the plan job again\.$/s);
    if (repeat.code !== 0) await infra.applyPlan(await infra.plan(inputs));
    expect(created.lines()).toEqual(['created']);
    expect(await inState()).toEqual(['terraform_data.new', 'terraform_data.old']);
  } finally {
    proxy.stop();
  }
});
