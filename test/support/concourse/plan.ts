import { runBasicStep } from './steps.ts';
import { fillAll, fillKnown } from './variables.ts';

// The steps that hold other steps. Each function resolves to `succeeded`, `failed` or `errored`.
// A scope is `{server, build, artifacts, locals}`: the directories and the `((.:variables))` that a step can see.

export function runPlan(server, build) {
  const { plan, on_success, on_failure, on_error, ensure } = server.job(build.job);
  return runStep({ do: plan, on_success, on_failure, on_error, ensure }, { server, build, artifacts: {}, locals: {} });
}

const worst = (statuses) => ['errored', 'failed'].find((status) => statuses.includes(status)) ?? 'succeeded';
const copyOf = (scope) => ({ ...scope, artifacts: { ...scope.artifacts }, locals: { ...scope.locals } });

/** On one step, the hooks enclose `across`, which encloses `attempts`. */
async function runStep({ on_success, on_failure, on_error, ensure, ...step }, scope) {
  let status = await (step.across ? runAcross(step, scope) : runAttempts(step, scope));
  const runHook = async (hook) => {
    if (hook) status = worst([status, await runStep(hook, scope)]);
  };
  if (status === 'succeeded') await runHook(on_success);
  if (status === 'failed') await runHook(on_failure);
  if (status === 'errored') await runHook(on_error);
  await runHook(ensure);
  return status;
}

/** What one round fetches or loads is seen neither by the other rounds nor by later steps. */
function runAcross({ across, fail_fast, ...step }, scope) {
  let rounds = [{}];
  for (const { var: name, values } of across) {
    const list = fillAll(values, { ...scope.server.secrets, ...scope.locals });
    rounds = rounds.flatMap((round) => list.map((value) => ({ ...round, [`.:${name}`]: value })));
  }
  return runEach(rounds, fail_fast, (round) => runAttempts(fillKnown(step, round), copyOf(scope)));
}

async function runAttempts({ attempts = 1, ...step }, scope) {
  for (let attempt = 1; ; attempt++) {
    const status = await runOnce(step, scope);
    if (status === 'succeeded' || attempt >= attempts) return status;
  }
}

async function runOnce(step, scope) {
  if (step.do) return runEach(step.do, true, (inner) => runStep(inner, scope));
  if (step.in_parallel) return runInParallel(step.in_parallel, scope);
  if (step.try) return runStep(step.try, scope).then(() => 'succeeded');
  return runBasicStep(step, scope);
}

/** The branches run one after another here. As they would race in Concourse, none sees what another fetched. */
function runInParallel(given, scope) {
  const { steps, fail_fast, limit } = Array.isArray(given) ? { steps: given } : given;
  const before = copyOf(scope);
  return runEach(steps, fail_fast, async (step) => {
    if (limit === 1) return runStep(step, scope);
    const branch = copyOf(before);
    const status = await runStep(step, branch);
    for (const part of ['artifacts', 'locals']) {
      const made = Object.entries(branch[part]).filter(([name, value]) => value !== before[part][name]);
      Object.assign(scope[part], Object.fromEntries(made));
    }
    return status;
  });
}

async function runEach(items, stopOnFailure, run) {
  const statuses = [];
  for (const item of items) {
    statuses.push(await run(item));
    if (stopOnFailure && statuses.at(-1) !== 'succeeded') break;
  }
  return worst(statuses);
}
