// The older resource kept the plan for the environment `x` in a workspace named `x-plan`.
import type { Environment } from '../environment/environment.ts';
import type { Names } from '../environment/find.ts';
import { ifReadable } from '../model/state.ts';
import type { Version } from '../model/version.ts';
import { Failure } from '../runtime/failure.ts';

const SUFFIX = '-plan';

export async function holdsOldPlan(environment: Environment): Promise<boolean> {
  if (!environment.name.endsWith(SUFFIX) || (await environment.history.current()).runs.length > 0) return false;
  return (await ifReadable(environment.state()))?.outputs.plan_content !== undefined;
}

/** For listings. A workspace `x-plan` beside `x` is taken for an old plan without being read. */
export async function isOldPlanWorkspace(environment: Environment, { all, journalled }: Names): Promise<boolean> {
  const { name } = environment;
  if (!name.endsWith(SUFFIX) || journalled.has(name)) return false;
  return all.has(name.slice(0, -SUFFIX.length)) || holdsOldPlan(environment);
}

export async function assertNoOldPlan(environment: Environment): Promise<void> {
  if (!(await holdsOldPlan(environment))) return;
  throw new Failure(
    `The workspace "${environment.name}" holds a plan that the older resource left. Delete it, or choose another name.`,
  );
}

export function assertNoOldPlanVersion({ plan_only, plan_id, run_id }: Version): void {
  if (plan_only !== 'true' || plan_id || run_id) return;
  throw new Failure(
    'This version is a plan of the older resource, which kept only its newest plan and cannot show that it is ' +
      'this one. Run the plan job again.',
  );
}
