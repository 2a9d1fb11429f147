import { backendId } from '../backends/credentials.ts';
import { log } from '../concourse/log.ts';
import type { Response } from '../concourse/request.ts';
import { engineVersion } from '../engine/engine-version.ts';
import { ENGINE_NAMES } from '../engine/find.ts';
import { fetchReport } from '../environment/fetch.ts';
import { inTurn, type Job } from '../flow/job.ts';
import { enforceGuard } from '../gates/verdict.ts';
import type { Bundle } from '../history/bundle.ts';
import type { Journal } from '../history/journal.ts';
import type { Turn } from '../history/lease.ts';
import type { Report } from '../history/report.ts';
import { applicablePlan, findRun, pendingPlans, resumeChange } from '../history/transitions.ts';
import { isSameState, type StateHead } from '../model/state.ts';
import { newId, type Version } from '../model/version.ts';
import type { Intent } from '../options/put.ts';
import { headline } from '../render/headline.ts';
import { Failure } from '../runtime/failure.ts';
import { carryOut, complete } from '../stages/apply/apply.ts';
import { type Opened, open } from '../stages/prepare/checkout.ts';
import { fetchBundle, planInputs } from '../stages/prepare/stored-inputs.ts';
import { checkLogin } from '../stages/provision.ts';
import { announce, responseOf } from '../stages/record.ts';

/** Applies exactly the plan that `version` names, with the files that it was made from, or refuses. */
export async function applyStored(job: Job, version: Version, said: Intent | undefined): Promise<Response> {
  const [report, seen] = await Promise.all([fetchReport(job.env, version), job.env.history.current()]);
  log.line(headline(report));
  const { id, summary, plan } = report;
  const intent = summary.action ?? 'apply';
  if (said && said !== intent) {
    throw new Failure(`This put says "action: ${said}", and plan ${id} is a plan to ${intent}. Nothing was changed.`);
  }
  // The older resource destroys only beside `action: destroy`, and its pipelines count on that.
  if (!said && intent === 'destroy' && job.put.action.kind === 'stored' && !job.put.action.from) {
    throw new Failure(`Plan ${id} is a destroy plan, which plan_run applies only beside "action: destroy".`);
  }
  if (job.put.source.planStore && plan?.backend !== backendId(job.put.source.backend)) {
    throw new Failure(`Plan ${id} was made for another backend than the one in this resource's source.`);
  }
  const facts = {
    intent,
    effects: summary,
    engineVersion: plan?.engine.version ?? '',
    plan: { id, url: report.build.url },
  };

  // A download changes nothing, so it need not wait for the turn. If it fails, that is told when it is needed.
  const early = findRun(seen, id)?.status === 'pending' && !seen.lease ? download(job, report) : undefined;
  early?.catch(() => {});

  return inTurn(job, async (turn, journal) => {
    const { status, result, applied_by: changeId } = findRun(journal, id) ?? {};
    const done = await responseOf(job, journal, result);
    if (done) return announce(`Plan ${id} has already been applied, so nothing runs.`, done);
    if (status === 'applied' && changeId && changeId === journal.last_change) {
      log.line(`\nPlan ${id} has been applied. What failed after that is tried again.`);
      const { place } = await restore(job, turn, await download(job, report), false);
      await turn.update((now) => resumeChange(now, changeId));
      return complete(place, turn, { ...facts, id: changeId });
    }

    applicablePlan(journal, id);
    enforceGuard(job.put.guard, { effects: summary, addresses: plan?.addresses, made: report.time });
    const bundle = await (early ?? download(job, report));
    const { place, state } = await restore(job, turn, bundle, true);
    needSameState(job, report, state);
    warnOfNewer(journal, id);
    const change = { ...facts, id: newId(), inputs: { id, digest: String(plan?.bundle) } };
    return carryOut(place, turn, change, bundle.planFile, state);
  });
}

async function download(job: Job, report: Report): Promise<Bundle> {
  const ref = { id: report.id, digest: String(report.plan?.bundle) };
  const [bundle] = await Promise.all([fetchBundle(job, ref), needSameEngine(job, report), job.env.exists()]);
  return bundle;
}

async function restore(job: Job, turn: Turn, bundle: Bundle, pending: boolean): Promise<Opened> {
  const inputs = await planInputs(job, bundle, pending);
  await checkLogin(job.put, inputs.provisioning);
  return open(job, inputs, turn);
}

async function needSameEngine({ put, env }: Job, { id, plan }: Report): Promise<void> {
  if (!plan?.engine.version) return;
  const made = `${ENGINE_NAMES[plan.engine.kind]} ${plan.engine.version}`;
  const here = `${ENGINE_NAMES[put.source.engine]} ${await engineVersion(env.site.engine(), put.source.env)}`;
  if (made !== here) {
    throw new Failure(
      `Plan ${id} was made by ${made}, and this put runs ${here}. Use the same engine, or run the plan job again.`,
    );
  }
}

function needSameState({ env }: Job, { id, state: then }: Report, now: StateHead | undefined): void {
  if (isSameState(then, now)) return;
  const how =
    then && now && then.lineage === now.lineage
      ? `moved from serial ${then.serial} to ${now.serial}`
      : 'has another state than when it was made';
  throw new Failure(`Plan ${id} is stale: "${env.name}" ${how}. Run the plan job again.`);
}

function warnOfNewer(journal: Journal, id: string): void {
  const newest = pendingPlans(journal).at(-1);
  if (newest && newest.id !== id) {
    log.warn(
      `A newer plan exists: ${newest.id}, by ${newest.build.label}. This put applies ${id}, which makes that one stale.`,
    );
  }
}
