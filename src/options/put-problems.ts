import { EVERYWHERE, type Param, RESTRAINTS, rulesOf } from './actions.ts';
import { nearest } from './hints.ts';
import { clashes, type Problem } from './problem.ts';
import type { PutOptions } from './schema.ts';

/** Finds params that the action would ignore, and those that it needs and lacks. */
export function putProblems(params: PutOptions): Problem[] {
  const action = params.action ?? 'apply';
  const { takes, needsOneOf, plan } = rulesOf(params);
  const given = (key: Param): boolean => params[key] !== undefined && params[key] !== false;
  const stored = plan === 'applies';
  const beside = stored ? 'when a stored plan is applied' : `with "action: ${action}"`;

  const problems = (Object.keys(params) as Param[])
    .filter((key) => given(key) && !EVERYWHERE.includes(key) && !takes.includes(key))
    .map((key) => problem(key, `params.${key} would have no effect ${beside}. ${RESTRAINTS[key] ?? 'Remove it.'}`));
  if (needsOneOf && !needsOneOf.some(given)) {
    problems.push(problem('action', `"action: ${action}" needs ${needsOneOf.map((key) => `"${key}"`).join(' or ')}.`));
  }
  problems.push(
    ...clashes('put', given, ['plan', 'plan_run'], ['refresh_only', 'replace'], ['engine_path', 'engine_version']),
  );
  return stored ? problems : [...problems, ...taskProblems(params)];
}

function taskProblems({ provision: tasks = [], force_provision: force }: PutOptions): Problem[] {
  const names = tasks.map(({ name }) => name);
  const problems: Problem[] = [];
  for (const [index, task] of tasks.entries()) {
    const path = ['provision', String(index)];
    if (names.indexOf(task.name) < index) problems.push({ path, message: `Two tasks are named "${task.name}".` });
    if (task.hosts === undefined && (task.wait_for_cloud_init || task.steps.some(({ local }) => !local))) {
      problems.push({ path, message: `Task "${task.name}" needs "hosts", because not all of it is local.` });
    }
  }
  if (force && tasks.length === 0) {
    return [problem('force_provision', 'params.force_provision would have no effect without "provision". Remove it.')];
  }
  for (const name of Array.isArray(force) ? force.filter((forced) => !names.includes(forced)) : []) {
    problems.push(
      problem('force_provision', `force_provision names no task "${name}". ${nearest(name, names)}`.trim()),
    );
  }
  return problems;
}

function problem(key: string, message: string): Problem {
  return { path: [key], message };
}
