// How runs change a journal. Nothing here reads or writes anything else.
import { headOf, isSameState, type StateHead } from '../model/state.ts';
import type { Version } from '../model/version.ts';
import { Failure } from '../runtime/failure.ts';
import type { Build, Journal, Lease, Run } from './journal.ts';

const AGAIN = 'Run the plan job again.';

export function findRun(journal: Journal, id: string | undefined): Run | undefined {
  return journal.runs.find((run) => run.id === id);
}

export function pendingPlans(journal: Journal): Run[] {
  return journal.runs.filter(({ kind, status }) => kind === 'plan' && status === 'pending');
}

export function liveLease({ lease }: Journal): Lease | undefined {
  return lease && Date.parse(lease.expires) > Date.now() ? lease : undefined;
}

function runningChange(journal: Journal): Run | undefined {
  return journal.runs.find(({ kind, status }) => kind === 'change' && status === 'applying');
}

/** What a plan that starts now comes after. */
export function latestChange(journal: Journal): string | undefined {
  return runningChange(journal)?.id ?? journal.last_change;
}

/** Whether something other than a put has moved the state to `head`. While a put runs, that cannot be told. */
export function movedOutside(journal: Journal, head: StateHead | undefined, ownLease?: string): boolean {
  const busy = journal.unsettled || runningChange(journal) || (liveLease(journal) && journal.lease?.id !== ownLease);
  return !busy && head !== undefined && !isSameState(head, journal.state);
}

/** Adds a run that is already over, or a plan. */
export function addRun(journal: Journal, run: Run): void {
  const outrun = run.kind === 'plan' && run.after !== latestChange(journal);
  journal.runs.push({ ...run, time: new Date().toISOString(), status: outrun ? 'stale' : run.status });
  journal.latest = run.version;
}

/** A put that stopped without letting go, and the change that it had begun, if any. */
export interface Abandoned {
  readonly build: Build;
  readonly change: Run | undefined;
}

/** Drops a lease that has run out. */
export function expireLease(journal: Journal): Abandoned | undefined {
  if (liveLease(journal)) return undefined;
  const [lease, change] = [journal.lease, runningChange(journal)];
  releaseLease(journal);
  return lease && { build: lease.build, change };
}

/** A change that is still running by then has failed. */
export function releaseLease(journal: Journal): void {
  const unfinished = runningChange(journal);
  if (unfinished) failChange(journal, unfinished.id, 'unknown');
  journal.lease = undefined;
}

/** The plan, if the journal lets it be applied now. */
export function applicablePlan(journal: Journal, id: string): Run {
  const plan = findRun(journal, id);
  const env = `"${journal.env_name}"`;
  if (!plan) throw new Failure(`Plan ${id} has expired: it is no longer among the plans kept for ${env}. ${AGAIN}`);
  if (plan.status === 'discarded') throw new Failure(`Plan ${id} was discarded and cannot be applied. ${AGAIN}`);
  if (plan.status === 'pending' && plan.after === journal.last_change) return plan;

  const started = plan.applied_by !== undefined;
  const other = findRun(journal, started ? plan.applied_by : latestChange(journal));
  const by = other ? ` (${other.build.label}, ${other.time})` : '';
  if (!started) {
    throw new Failure(`Plan ${id} is stale: ${env} has been changed by another run${by} since it was made. ${AGAIN}`);
  }
  if (plan.status === 'applied') throw new Failure(`Plan ${id} has already been applied${by}.`);
  throw new Failure(
    `Plan ${id} was started before${by} and did not finish. A half-applied plan never runs again. ${AGAIN}`,
  );
}

export function beginChange(journal: Journal, change: Run, planId?: string): void {
  if (planId) Object.assign(applicablePlan(journal, planId), { status: 'applying', applied_by: change.id });
  journal.runs.push({ ...change });
}

/** Takes up a change again whose engine had finished, and whose provisioning had not. */
export function resumeChange(journal: Journal, id: string): void {
  changeOf(journal, id).status = 'applying';
}

/** The engine refused before it did anything, so the change never happened. */
export function withdrawChange(journal: Journal, id: string): void {
  const plan = planOf(journal, id);
  if (plan) Object.assign(plan, { status: 'pending', applied_by: undefined });
  journal.runs = journal.runs.filter((run) => run.id !== id);
}

/** The engine's part has succeeded. Only provisioning is left. */
export function markApplied(journal: Journal, id: string): void {
  const plan = planOf(journal, id);
  if (plan) plan.status = 'applied';
}

/** `version` is absent where nothing changed, or where the put fails all the same. */
export function finishChange(journal: Journal, id: string, state: StateHead | undefined, version?: Version): void {
  const change = conclude(journal, id, state);
  change.status = 'applied';
  markApplied(journal, id);
  const plan = planOf(journal, id);
  if (plan) plan.result = version ?? journal.latest;
  if (!version) return;
  // Versions are replayed in the order of the runs, and plans may have been stored while this one ran.
  journal.runs = journal.runs.filter((run) => run !== change);
  addRun(journal, { ...change, version, objects: ['report'] });
}

export function failChange(journal: Journal, id: string, state: StateHead | undefined | 'unknown'): void {
  conclude(journal, id, state).status = 'failed';
  const plan = planOf(journal, id);
  if (plan?.status === 'applying') plan.status = 'failed';
  journal.latest = undefined;
}

/** After a finished destroy the runs stay on record. All that could bring the environment back goes. */
export function forgetEnvironment(journal: Journal): void {
  for (const run of journal.runs) run.objects = run.objects.filter((kind) => kind !== 'bundle');
  for (const plan of pendingPlans(journal)) plan.status = 'stale';
  for (const key of ['inputs', 'created_at', 'last_apply_at', 'tasks', 'host_keys'] as const) delete journal[key];
}

function conclude(journal: Journal, id: string, state: StateHead | undefined | 'unknown'): Run {
  const change = changeOf(journal, id);
  journal.last_change = id;
  for (const plan of pendingPlans(journal)) if (plan.after !== id) plan.status = 'stale';
  if (state === 'unknown') journal.unsettled = true;
  else Object.assign(journal, { state: headOf(state), unsettled: undefined });

  if (change.intent === 'apply') {
    journal.inputs = change.inputs ?? journal.inputs;
    journal.created_at ??= change.time;
    journal.last_apply_at = change.time;
  }
  // A failed destroy of an adopted state leaves what is needed to try again.
  if (change.intent === 'destroy') journal.inputs ??= change.inputs;
  change.inputs = undefined;
  return change;
}

export function changeOf(journal: Journal, id: string): Run {
  const change = findRun(journal, id);
  if (!change) throw new Failure(`The journal of "${journal.env_name}" no longer holds this run, ${id}.`);
  return change;
}

function planOf(journal: Journal, changeId: string): Run | undefined {
  return journal.runs.find((run) => run.applied_by === changeId);
}
