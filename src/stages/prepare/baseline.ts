import type { Environment } from '../../environment/environment.ts';
import type { Journal, Run } from '../../history/formats/current.ts';
import { History, journalledEnvironments } from '../../history/history.ts';
import { movedOutside } from '../../history/journal.ts';
import { reportAbandoned } from '../../history/lease.ts';
import { runOfReport, saveReport } from '../../history/report.ts';
import { expireLease, observeState } from '../../history/transitions.ts';
import type { State } from '../../model/state.ts';
import { stateVersion } from '../../model/version.ts';
import { outsideReport } from '../../render/report.ts';
import { Failure } from '../../runtime/failure.ts';

/** What a plan starts from. */
export interface Baseline {
  readonly state: State | undefined;
  /** The journal from just before the state was read. */
  readonly journal: Journal;
}

/** Reads the state. If it was changed elsewhere, records that first, so that its version comes before the plan's. */
export async function readBaseline(environment: Environment): Promise<Baseline> {
  const { history, name, leaseId } = environment;
  if (!leaseId && (await history.current()).lease) reportAbandoned(await history.update(expireLease()), name);
  const journal = await history.current();
  const state = await environment.state();
  if (journal.runs.length === 0) await assertOwnState(environment, state);

  let outside: Run | undefined;
  if (state && movedOutside(journal, state, leaseId)) {
    const report = outsideReport(name, state);
    await saveReport(history, report);
    outside = runOfReport(report, 'outside', stateVersion(name, state));
  }
  if (outside || journal.unsettled || (journal.state && !state)) {
    await history.update(observeState(journal, state, outside, leaseId));
  }
  return { state, journal };
}

/** A backend without workspaces has one state, which must not be adopted under a second name. */
async function assertOwnState({ backend, name }: Environment, state: State | undefined): Promise<void> {
  if (!state || state.empty || backend.hasWorkspaces) return;
  for (const other of (await journalledEnvironments(backend.store)).filter((each) => each !== name)) {
    const journal = await new History(backend.store, other, { keep: 1, encryptionKeys: [] }).read();
    if (journal.state?.lineage !== state.lineage) continue;
    throw new Failure(
      `The ${backend.settings.type} backend holds one state, and this one belongs to "${other}". ` +
        `Give "${name}" an address of its own in backend_config.`,
    );
  }
}
