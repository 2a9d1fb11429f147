import { hasWorkspaces } from '../../backends/backend-type.ts';
import { Environment } from '../../environment/environment.ts';
import { holdsOldPlan } from '../../environment/find.ts';
import type { Job } from '../../flow/job.ts';
import type { Journal } from '../../history/journal.ts';
import { reportAbandoned, type Turn } from '../../history/lease.ts';
import { saveReport } from '../../history/report.ts';
import { addRun, expireLease, latestChange, liveLease, movedOutside, pendingPlans } from '../../history/transitions.ts';
import { headOf, type State } from '../../model/state.ts';
import { newId, stateVersion } from '../../model/version.ts';
import { outsideReport } from '../../render/report.ts';
import { Failure } from '../../runtime/failure.ts';

export interface Observed {
  readonly state: State | undefined;
  /** The journal from just before the state was read. */
  readonly journal: Journal;
}

/** Reads the state, and first records what others did to it, so that a state comes before the plan made from it. */
export async function observe(job: Job, read: () => Promise<State | undefined>, turn?: Turn): Promise<Observed> {
  const { history, name } = job.env;
  if (!turn && (await history.current()).lease) reportAbandoned(await history.update(expireLease), name);
  const journal = await history.current();
  const state = await read();
  if (journal.runs.length === 0) await needOwnState(job.env, state);

  const report = state && movedOutside(journal, state, turn?.id) ? outsideReport(newId(), name, state) : undefined;
  const settling = journal.unsettled || (journal.state && !state);
  if (!report && !settling) return { state, journal };
  if (report) await saveReport(history, report);
  await history.update((now) => {
    const overtaken = latestChange(now) !== latestChange(journal) || (liveLease(now) && now.lease?.id !== turn?.id);
    if (overtaken) return;
    if (report && movedOutside(now, state, turn?.id)) {
      for (const plan of pendingPlans(now)) plan.status = 'stale';
      const { id, time, build } = report;
      addRun(now, {
        id,
        kind: 'outside',
        time,
        build,
        status: 'recorded',
        version: stateVersion(name, state),
        objects: ['report'],
      });
    }
    if (now.state && !state) now.latest = undefined;
    Object.assign(now, { state: headOf(state), unsettled: undefined });
  });
  return { state, journal };
}

/** Refuses to adopt a state that is something else than this environment. */
async function needOwnState({ site, name }: Environment, state: State | undefined): Promise<void> {
  if (holdsOldPlan(name, state)) {
    throw new Failure(
      `The workspace "${name}" holds a plan that the older resource left. Delete it, or choose another name.`,
    );
  }
  if (!state || state.empty || hasWorkspaces(site.source.backend)) return;
  for (const other of await site.store.environments()) {
    if (other === name || (await new Environment(site, other).history.read()).state?.lineage !== state.lineage) {
      continue;
    }
    throw new Failure(
      `The ${site.source.backend.type} backend holds one state, and this one belongs to "${other}". ` +
        `Give "${name}" an address of its own in backend_config.`,
    );
  }
}
