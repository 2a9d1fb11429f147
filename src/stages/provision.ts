import type { Lease } from '../environment/environment.ts';
import { findRun } from '../history/journal.ts';
import { markApplied, markReprovisioned } from '../history/transitions.ts';
import type { ApplyAttempt } from '../model/plan.ts';
import type { Provisioning, PutSettings } from '../options/put.ts';
import { reprovision } from '../provision/provisioners/reprovision.ts';
import { needsSsh, resolveTask } from '../provision/tasks/resolve.ts';
import { runTasks, type TaskContext } from '../provision/tasks/run-tasks.ts';
import { declaredResources } from './plan/provisioning.ts';
import { type Checkout, requireWorkdir } from './prepare/checkout.ts';
import { recordFailure } from './record.ts';

/** Refuses a login that cannot work. ssh2 is slow to load, so it is loaded only if a task logs in. */
export async function assertCanLogIn(put: PutSettings, { tasks }: Provisioning): Promise<void> {
  if (tasks.some(needsSsh)) (await import('../provision/tasks/login.ts')).assertLogin(put);
}

/** Runs `reprovision`, and then the tasks. Resolves to whether anything ran. */
export async function provision(
  attempt: ApplyAttempt,
  checkout: Checkout,
  put: PutSettings,
  lease: Lease,
): Promise<boolean> {
  const { id, plan } = attempt;
  const { tasks, forced } = checkout.provisioning;
  const again = plan.effects.provisioning.reprovision.length > 0;
  if (!again && tasks.length === 0) return false;
  try {
    await lease.update(markApplied(id));
    const [journal, state] = [await lease.environment.history.current(), await lease.environment.state()];
    if (again && !findRun(journal, id)?.reprovisioned) {
      // Adds the waits for cloud-init, which the twins copy.
      declaredResources(checkout);
      await reprovision(plan, requireWorkdir(checkout), state);
      if (tasks.length > 0) await lease.update(markReprovisioned(id));
    }
    if (tasks.length === 0) return true;

    const outputs = state?.outputs ?? {};
    const resolved = await Promise.all(tasks.map((task) => resolveTask(put.dir, task, outputs)));
    const prepare: TaskContext['prepare'] = async (task) => ({
      ...task,
      steps: (await import('../provision/tasks/steps.ts')).readySteps(put.dir, task.task),
      login: needsSsh(task.task) ? (await import('../provision/tasks/login.ts')).readLogin(put, outputs) : undefined,
      local: { cwd: put.dir, env: checkout.env },
    });
    return (await runTasks(plan, resolved, { runId: id, build: put.build, forced, lease, journal, prepare })) || again;
  } catch (error) {
    await recordFailure(id, lease, { applied: true });
    throw error;
  }
}
