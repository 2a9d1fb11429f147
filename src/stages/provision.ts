import type { Workplace } from '../environment/working-directory.ts';
import type { Journal } from '../history/journal.ts';
import type { Turn } from '../history/lease.ts';
import { changeOf, markApplied } from '../history/transitions.ts';
import { readText } from '../inputs/documents.ts';
import type { PlanJson } from '../model/plan-json.ts';
import type { State } from '../model/state.ts';
import { createdBy, type Effects, type ProvisioningSummary } from '../model/summary.ts';
import type { Provisioning, Put } from '../options/put.ts';
import { declare, reprovision } from '../provision/provisioners/reprovision.ts';
import { instancesToReprovision } from '../provision/provisioners/select.ts';
import { standingOf } from '../provision/tasks/host-status.ts';
import { NotYetKnown, needOutputs, plannedOutputs } from '../provision/tasks/outputs.ts';
import { needsSsh, resolveTask } from '../provision/tasks/resolve.ts';
import { runTasks, type TaskContext } from '../provision/tasks/run-tasks.ts';
import { describeProvisioning, type ForeseenTask } from '../render/provisioning.ts';

interface Outlook {
  readonly state: State | undefined;
  readonly journal: Journal;
  readonly json: PlanJson | undefined;
  readonly effects: Effects;
  readonly rescued: readonly string[];
}

/** ssh2 takes long to load, so it is loaded only for tasks that log in. */
export async function checkLogin(put: Put, { tasks }: Provisioning): Promise<void> {
  if (tasks.some(needsSsh)) (await import('../provision/tasks/login.ts')).needLogin(put);
}

/** Before the plan: refuses what could not run after it, and adds the waits for cloud-init. */
export async function prepareProvisioning(place: Workplace): Promise<void> {
  const { put } = place.job;
  const { provisioning, configuration } = place.inputs;
  if (put.action.kind === 'change') await checkLogin(put, provisioning);
  for (const { script } of provisioning.tasks.flatMap(({ steps }) => steps)) {
    if (script) readText(put.dir, script, 'script');
  }
  if (configuration && provisioning.cloudInit) declare(place);
}

/** After the plan: what will be provisioned, as far as can be told. */
export async function foreseeProvisioning(
  place: Workplace,
  outlook: Outlook,
): Promise<{ summary: ProvisioningSummary; text: string }> {
  const { put, build } = place.job;
  const { tasks, forced, cloudInit } = place.inputs.provisioning;
  const outputs = plannedOutputs(outlook.state?.outputs ?? {}, outlook.json);
  if (put.action.kind === 'change' && tasks.some(needsSsh)) needOutputs(put.ssh, outputs, 'ssh');
  // A stored plan is applied by another build, so it does not matter whether this one is a rerun.
  const attempt = { runId: undefined, forced, build: put.action.kind === 'change' ? build : { label: build.label } };
  const foreseen: ForeseenTask[] = [];
  for (const task of tasks) {
    const resolved = await resolveTask(put.dir, task, outputs).catch((error) =>
      error instanceof NotYetKnown ? undefined : Promise.reject(error),
    );
    const due = resolved?.hosts.filter((host) => standingOf(outlook.journal, resolved, host, attempt) === 'due');
    foreseen.push({ task, due, forced: forced.includes(task.name) });
  }
  const summary = {
    reprovision: dueAgain(place, outlook),
    wait_for_cloud_init: cloudInit && place.inputs.configuration ? declare(place).waiting : [],
    tasks: foreseen.map(({ task, due }) => ({ name: task.name, hosts_due: due?.length ?? null })),
  };
  return { summary, text: describeProvisioning(summary, foreseen) };
}

/** After the apply. Resolves to whether anything ran. */
export async function provision(place: Workplace, turn: Turn, runId: string, effects: Effects): Promise<boolean> {
  const { put, build } = place.job;
  const { tasks, forced } = place.inputs.provisioning;
  const again = effects.provisioning.reprovision;
  if (again.length === 0 && tasks.length === 0) return false;
  const journal = await turn.update((now) => {
    markApplied(now, runId);
    return now;
  });
  const state = await place.state();
  if (again.length > 0 && !changeOf(journal, runId).reprovisioned) {
    await reprovision(place, again, state);
    if (tasks.length > 0) await turn.update((now) => Object.assign(changeOf(now, runId), { reprovisioned: true }));
  }
  if (tasks.length === 0) return true;

  const outputs = state?.outputs ?? {};
  const resolved = await Promise.all(tasks.map((task) => resolveTask(put.dir, task, outputs)));
  const prepare: TaskContext['prepare'] = async (task) => ({
    ...task,
    steps: (await import('../provision/tasks/steps.ts')).readySteps(put.dir, task.task),
    login: needsSsh(task.task) ? (await import('../provision/tasks/login.ts')).readLogin(put, outputs) : undefined,
    local: { cwd: put.dir, env: place.processEnv },
  });
  return (await runTasks(resolved, { runId, build, forced, turn, journal, prepare })) || again.length > 0;
}

/** The instances that `reprovision` names once the plan is applied, less those whose provisioners run in this put anyway. */
function dueAgain(place: Workplace, { state, effects, rescued }: Outlook): string[] {
  const patterns = place.inputs.provisioning.reprovision;
  if (patterns.length === 0) return [];
  const instances = new Set(state?.instances.map(({ address }) => address));
  const done = new Set([...createdBy(effects), ...rescued]);
  const current = effects.changes.filter(({ deposed }) => !deposed);
  for (const { previous_address: previous = '' } of current) instances.delete(previous);
  for (const { address, action, previous_address: previous = '' } of current) {
    if (action === 'delete' || action === 'forget') instances.delete(address);
    else instances.add(address);
    if (rescued.includes(previous)) done.add(address);
  }
  return instancesToReprovision(patterns, [...instances], declare(place).resources).filter(
    (address) => !done.has(address),
  );
}
