import type { Intent } from '../model/summary.ts';
import { parseDuration } from '../runtime/duration.ts';
import { Failure, messageOf } from '../runtime/failure.ts';
import type { Fields } from '../runtime/json.ts';
import { nearest } from './hints.ts';
import { clashes, type Problem } from './problem.ts';
import type { PutOptions } from './schema.ts';

export type FailOn = PutOptions['fail_on'];

/** What a put does, with the params that only this action takes. */
export type Action =
  | { readonly kind: Intent }
  | { readonly kind: 'plan'; readonly intent: Intent }
  /** Without `from`, this is `plan_run`. `intent` is what the put's `action` says, if anything. */
  | { readonly kind: 'stored'; readonly from: string | undefined; readonly intent: Intent | undefined }
  | ({ readonly kind: 'preview' } & PreviewOptions)
  | { readonly kind: 'verify'; readonly from: string; readonly failOn: FailOn }
  | { readonly kind: 'discard' | 'approve'; readonly from: string }
  | { readonly kind: 'unlock'; readonly lockId: string }
  | ({ readonly kind: 'retire' } & Retirement);

export interface PreviewOptions {
  readonly failOn: FailOn;
  readonly reportErrors: boolean;
}

export interface Retirement {
  readonly match: string;
  readonly idleFor: number | undefined;
  readonly groupBy: RegExp | undefined;
  readonly dryRun: boolean;
}

type Key = keyof PutOptions;

/** Pipelines for the older resource pass these to every put, so they are never an error. */
const EVERYWHERE: Key[] = [
  'action',
  'terraform_source',
  'vars',
  'var_files',
  'env',
  'import_files',
  'override_files',
  'module_override_files',
  'plugin_dir',
  'parallelism',
  'delete_on_failure',
  'engine_path',
  'engine_version',
  'tools',
];
const NAMED: Key[] = ['env_name', 'env_name_file'];
const PLANNING: Key[] = ['private_key', 'known_hosts', 'guard'];
const CHANGING: Key[] = [...PLANNING, 'lock_timeout'];
const SHAPING: Key[] = ['targets', 'replace', 'refresh_only', 'generate_random_name'];
const PROVISIONING: Key[] = ['reprovision', 'provision', 'force_provision', 'wait_for_cloud_init'];

const USED: Record<NonNullable<PutOptions['action']> | 'stored', Key[]> = {
  apply: [...NAMED, ...CHANGING, ...SHAPING, ...PROVISIONING, 'ssh', 'plan_only', 'include', 'bundle'],
  destroy: [...NAMED, ...CHANGING, 'targets', 'plan_only', 'include', 'bundle'],
  provision: [...NAMED, ...CHANGING, ...PROVISIONING, 'ssh', 'plan_only', 'include', 'bundle'],
  stored: [...NAMED, ...CHANGING, 'ssh', 'plan', 'plan_run'],
  preview: [...NAMED, ...PLANNING, ...SHAPING, ...PROVISIONING, 'fail_on', 'report_errors'],
  verify: [...NAMED, 'plan', 'guard', 'fail_on'],
  approve: [...NAMED, 'plan', 'guard'],
  discard: [...NAMED, 'plan'],
  unlock: [...NAMED, 'lock_timeout', 'lock_id'],
  retire: [...CHANGING, 'match', 'idle_for', 'group_by', 'dry_run'],
};
const NEEDED: Partial<Record<keyof typeof USED, Key[]>> = {
  verify: ['plan'],
  approve: ['plan'],
  discard: ['plan'],
  unlock: ['lock_id'],
  retire: ['match'],
  provision: ['provision', 'reprovision'],
};

/** These hold a put back. To advise removing one would lead to the very change that the user meant to prevent. */
const RESTRAINTS: Partial<Record<Key, string>> = {
  dry_run: 'Only "action: retire" has a dry run. To see other changes first, use "plan_only: true".',
  plan_only: 'Only an apply, a destroy or a provision can be stored for review. A retire has "dry_run: true".',
  refresh_only: 'It limits only a new plan for an apply or a preview.',
  targets: 'It limits only a new plan for an apply, a destroy or a preview.',
  plan: 'A stored plan can only be applied, discarded, verified or approved.',
  fail_on: 'To check without changing anything, use "action: preview".',
  env_name: 'A retire destroys every environment that "match" selects.',
  env_name_file: 'A retire destroys every environment that "match" selects.',
  match: 'It selects environments only for "action: retire".',
  idle_for: 'It spares environments in use only with "action: retire".',
};

/** Whether a put with these params takes a stored plan, and makes none. */
export function namesStoredPlan({ plan, plan_run }: Fields): boolean {
  return Boolean(plan || plan_run);
}

export function runsEngine(action: unknown): boolean {
  return !['discard', 'verify', 'approve'].includes(String(action));
}

export function usesTools(action: unknown): boolean {
  return runsEngine(action) && action !== 'unlock';
}

export function resolveAction(params: PutOptions): Action {
  switch (params.action) {
    case 'preview':
      return { kind: 'preview', failOn: params.fail_on, reportErrors: params.report_errors ?? false };
    case 'verify':
      return { kind: 'verify', from: String(params.plan), failOn: params.fail_on };
    case 'discard':
    case 'approve':
      return { kind: params.action, from: String(params.plan) };
    case 'unlock':
      return { kind: 'unlock', lockId: String(params.lock_id) };
    case 'retire':
      return {
        kind: 'retire',
        match: String(params.match),
        idleFor: params.idle_for === undefined ? undefined : parseDuration(params.idle_for),
        groupBy: params.group_by === undefined ? undefined : groupPattern(params.group_by),
        dryRun: params.dry_run ?? false,
      };
    default:
      if (namesStoredPlan(params)) return { kind: 'stored', from: params.plan, intent: params.action };
      return params.plan_only ? { kind: 'plan', intent: params.action ?? 'apply' } : { kind: params.action ?? 'apply' };
  }
}

/** Finds params that the action would ignore, and those that it needs and lacks. */
export function putProblems(params: PutOptions): Problem[] {
  const action = params.action ?? 'apply';
  const given = (key: Key): boolean => params[key] !== undefined && params[key] !== false;
  const stored = namesStoredPlan(params) && USED[action].includes('plan_only');
  const mode = stored ? 'stored' : action;
  const beside = stored ? 'when a stored plan is applied' : `with "action: ${action}"`;

  const problems = (Object.keys(params) as Key[])
    .filter((key) => given(key) && !EVERYWHERE.includes(key) && !USED[mode].includes(key))
    .map((key) => problem(key, `params.${key} would have no effect ${beside}. ${RESTRAINTS[key] ?? 'Remove it.'}`));
  const needed = NEEDED[mode];
  if (needed && !needed.some(given)) {
    problems.push(problem('action', `"action: ${action}" needs ${needed.map((key) => `"${key}"`).join(' or ')}.`));
  }
  problems.push(
    ...clashes('put', given, ['plan', 'plan_run'], ['refresh_only', 'replace'], ['engine_path', 'engine_version']),
  );
  return stored ? problems : [...problems, ...taskProblems(params)];
}

function groupPattern(text: string): RegExp {
  try {
    return new RegExp(text);
  } catch (error) {
    throw new Failure(`params.group_by: ${messageOf(error)}.`);
  }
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
