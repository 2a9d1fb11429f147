import { idOf } from '../concourse/request.ts';
import { loadReport, type Report } from '../history/report.ts';
import { findRun, latestChange, pendingPlans } from '../history/transitions.ts';
import { isSameState } from '../model/state.ts';
import { isPartOf, newId, stateVersion, type Version } from '../model/version.ts';
import { outsideReport } from '../render/report.ts';
import { Failure } from '../runtime/failure.ts';
import type { Environment } from './environment.ts';
import { ifReadable } from './find.ts';

/** The version's own data, verified against it. Never that of another version. */
export async function fetchReport(env: Environment, version: Version): Promise<Report> {
  const id = idOf(version);
  if (version.plan_only === 'true' && !id) {
    throw new Failure(
      'This version is a plan of the older resource, which kept only its newest plan and cannot show that it is ' +
        'this one. Run the plan job again.',
    );
  }
  if (!id) return fetchState(env, version);
  if (version.plan_id && !version.plan_checksum) {
    throw new Failure(`The version of plan ${id} has no plan_checksum to verify it by.`);
  }
  const report = await loadReport(env.history, id, version.plan_checksum);
  const own = version.plan_id
    ? report.summary.kind === 'plan'
    : version.serial === undefined || isOfState(version, stateVersion(env.name, report.state));
  if (!own) {
    throw new Failure(
      `The report of ${id} is not that of this version: it is of a ${report.summary.kind} with other details.`,
    );
  }
  return report;
}

/** A state that was changed elsewhere is served from its report, if a put has made one, or else while it is current. */
async function fetchState(env: Environment, version: Version): Promise<Report> {
  if (!version.serial) {
    throw new Failure(`The version names neither a run nor a serial of "${env.name}", so there is nothing to fetch.`);
  }
  const recorded = (await env.history.read()).runs.find((run) => run.version && isOfState(version, run.version));
  if (recorded) return loadReport(env.history, recorded.id);
  const state = await env.state();
  if (state && isOfState(version, stateVersion(env.name, state))) return outsideReport(newId(), env.name, state);
  throw new Failure(
    `"${env.name}" is no longer at serial ${version.serial}, and no report of that state is kept. ` +
      (state
        ? `It is now at serial ${state.serial} of lineage ${state.lineage}: fetch a newer version.`
        : 'It has no state now.'),
  );
}

/** Versions of the older resource may have no lineage. */
export function isOfState({ serial = '', lineage }: Version, other: Version): boolean {
  return isPartOf({ serial, ...(lineage && { lineage }) }, other);
}

/** What has become of a plan, where a reviewer should know. */
export async function standingOf(env: Environment, id: string): Promise<(report: Report) => string | undefined> {
  const [journal, head] = await Promise.all([env.history.read(), ifReadable(env.head().then((found) => ({ found })))]);
  const plan = findRun(journal, id);
  const applier = findRun(journal, plan?.applied_by)?.build.label ?? 'another build';
  const newer = pendingPlans(journal).at(-1);
  return (report) => {
    if (!plan) return 'This plan has expired, and cannot be applied.';
    if (plan.status === 'applied') return `This plan has already been applied, by ${applier}.`;
    if (plan.status === 'applying') return `This plan is being applied by ${applier}.`;
    if (plan.status === 'failed') return `This plan was started by ${applier} and failed. It cannot be applied again.`;
    if (plan.status === 'discarded') return 'This plan was discarded, and cannot be applied.';
    const moved = head && !isSameState(head.found, report.state);
    if (plan.status === 'stale' || plan.after !== latestChange(journal) || moved) {
      return `This plan is stale: "${env.name}" has changed since it was made. It cannot be applied.`;
    }
    return newer === plan
      ? undefined
      : `This plan is superseded by the newer plan ${newer?.id}, but can still be applied.`;
  };
}
