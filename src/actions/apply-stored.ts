import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { backendId } from '../backends/credentials.ts';
import { log } from '../concourse/log.ts';
import type { Response } from '../concourse/request.ts';
import { engineEnv } from '../engine/spawn.ts';
import { assertNoNewVariables, assertUserFlags } from '../engine/user-flags.ts';
import { engineVersion, initNotesVersion } from '../engine/version.ts';
import type { Environment, Lease } from '../environment/environment.ts';
import { responseOf } from '../environment/fetch.ts';
import { type Bundle, loadBundle } from '../history/bundle.ts';
import type { Report } from '../history/formats/current.ts';
import { type PlanStatus, planStatus, statusNow } from '../history/plan-status.ts';
import { resumeAttempt } from '../history/transitions.ts';
import type { Overlay } from '../inputs/overlay.ts';
import { type Build, buildKey, isSameBuild, rerunOf } from '../model/build.ts';
import { ENGINE_NAMES } from '../model/engine.ts';
import type { PlanJson } from '../model/plan-json.ts';
import type { Intent } from '../model/summary.ts';
import type { PutSettings } from '../options/put.ts';
import type { Source } from '../options/source.ts';
import { reviewText, SHOWN_FILE, VERSION_FILE } from '../render/get-files.ts';
import { headline } from '../render/headline.ts';
import { withMaskedAddresses } from '../render/report.ts';
import { Failure } from '../runtime/failure.ts';
import { textIfAny } from '../runtime/files.ts';
import { begin } from '../stages/apply/apply.ts';
import { gate } from '../stages/gate.ts';
import { replan } from '../stages/plan/replan.ts';
import type { Baseline } from '../stages/prepare/baseline.ts';
import type { BackendAccess, Checkout } from '../stages/prepare/checkout.ts';
import type { Inputs } from '../stages/prepare/inputs.ts';
import { inputsOfPlan } from '../stages/prepare/stored-inputs.ts';
import { assertPending, planOfReport } from '../stages/prepare/stored-plan.ts';
import { engineFor } from '../stages/prepare/tools.ts';
import { assertCanLogIn, provision } from '../stages/provision.ts';
import { announce, record } from '../stages/record.ts';
import { applyOrCleanUp } from './shared/delete-on-failure.ts';
import { prepareToApply } from './shared/prepare.ts';

/** Applies exactly the plan of this report, with the files that it was made from, or refuses. */
export async function applyStored(
  put: PutSettings,
  report: Report,
  environment: Environment,
  overlay: Overlay,
): Promise<Response> {
  const { id } = report;
  const { history, name } = environment;
  const shown = withMaskedAddresses(report);
  log.line(headline(shown));
  // Download while waiting for the lease, to hide the latency. A failure is reported when the bundle is needed.
  const seen = await history.current();
  const early = !seen.lease && planStatus(seen, id).kind === 'pending' ? download(report, environment) : undefined;
  early?.catch(() => {});

  return environment.withLease(put, async (lease) => {
    const status = planStatus(await history.current(), id);
    const done = status.kind === 'applied' && (await responseOf(environment, status.result));
    if (done) assertNotPinned(id, status, put.build);
    if (done) return announce(`Plan ${id} has already been applied, so nothing runs.`, done);
    if (status.kind === 'applied' && status.retry && status.by) {
      return retryProvisioning(status.by.id, report, put, overlay, lease);
    }
    const newer = assertPending(id, name, status);

    const bundle = await (early ?? download(report, environment));
    const plan = await planOfReport(report, environment);
    // The plan's files are put in place only after the gate, unless `recheck` needs them.
    let restoring: Promise<[Checkout, Baseline]> | undefined;
    const restored = (): Promise<[Checkout, Baseline]> =>
      (restoring ??= restore(report, bundle, put, environment, overlay));
    const again = async (reviewed: PlanJson): Promise<PlanJson> => {
      const [checkout, { state }] = await restored();
      return replan(checkout, state, report.summary, reviewed);
    };
    const cleared = await gate(
      { ...plan, file: bundle.planFile, stored: { ...plan.stored, replan: again } },
      put,
      environment,
    );
    const [checkout, { state }] = await restored();
    if (!isInThisLog(report, put)) log.masked(`\n${reviewText(shown)}`);
    if (newer) log.warn(newer);
    const attempt = await begin(cleared, lease, { id, digest: String(report.plan?.bundle) });
    await applyOrCleanUp(attempt, checkout, state, put, lease);
    const provisioned = await provision(attempt, checkout, put, lease);
    return record(attempt, provisioned, lease);
  });
}

/** Puts the plan's files in place, runs `init`, and refuses if anything is not as the plan needs it. */
async function restore(
  report: Report,
  bundle: Bundle,
  put: PutSettings,
  environment: Environment,
  overlay: Overlay,
): Promise<[Checkout, Baseline]> {
  const planned = plannedBy(report, put);
  const inputs = await inputsOfPlan(bundle, put, environment.name, overlay, planned, { readOnlyLockFile: true });
  assertFlagsFit(report, bundle, inputs, put.source);
  // Where `init` tells the engine's version, no process is started to ask for it. Moving an old state comes before `init`.
  const toldByInit = planned && initNotesVersion(put.source.engine, planned) && !put.source.oldStorage;
  if (!toldByInit) await assertSameEngine(report, inputs, put, environment);
  await assertCanLogIn(put, inputs.provisioning);
  const [checkout, baseline] = await prepareToApply(inputs, put, environment, accessFor(report), async (workdir) => {
    if (toldByInit) workdir?.cli.confirmVersion(planned);
    await assertSameEngine(report, inputs, put, environment);
  });
  assertPending(report.id, environment.name, statusNow(baseline.journal, report, { current: baseline.state }));
  return [checkout, baseline];
}

/** Refuses a plan that this put must not apply, whatever its status. `intent` is what the put's `action` says, if anything. */
export function assertMeant(
  { id, summary, plan }: Report,
  intent: Intent | undefined,
  { planStore, backend }: Source,
): void {
  if (intent && intent !== summary.action) {
    throw new Failure(
      `This put says "action: ${intent}", and plan ${id} is a plan to ${summary.action}. Nothing was changed.`,
    );
  }
  if (planStore && plan?.backend !== backendId(backend)) {
    throw new Failure(`Plan ${id} was made for another backend than the one in this resource's source.`);
  }
}

/** A new build that is handed an applied plan would be green and do nothing, although a newer plan is waiting. */
function assertNotPinned(id: string, status: PlanStatus, build: Build): void {
  if (status.kind !== 'applied' || !status.newer || buildKey(build) === '') return;
  if (rerunOf(build) || (status.by && isSameBuild(status.by.build, build))) return;
  throw new Failure(
    `Plan ${id} has already been applied, and the newer plan ${status.newer.id}, by ${status.newer.build.label}, is ` +
      'pending. Nothing was changed. If the resource is pinned to the old plan, unpin it, and start this job again.',
  );
}

/** Whether this build has printed the plan: in the put that made it, or in a get that was not served from the cache. */
function isInThisLog(report: Report, { dir, build }: PutSettings): boolean {
  const read = (input: string, name: string): string => textIfAny(join(dir, input, name));
  const shows = (input: string): boolean =>
    read(input, SHOWN_FILE) === buildKey(build) && read(input, VERSION_FILE).includes(report.id);
  return isSameBuild(report.build, build) || readdirSync(dir).some(shows);
}

/** The engine has applied the plan, and what came after that failed. */
async function retryProvisioning(
  attemptId: string,
  report: Report,
  put: PutSettings,
  overlay: Overlay,
  lease: Lease,
): Promise<Response> {
  const { environment } = lease;
  log.line(`\nPlan ${report.id} has been applied. What failed after that is tried again.`);
  const cleared = await gate({ ...(await planOfReport(report, environment)), applied: true }, put, environment);
  // After the apply, the lock file may name a provider that nothing needs any more. `init` must be free to drop that.
  const inputs = await inputsOfPlan(
    await download(report, environment),
    put,
    environment.name,
    overlay,
    plannedBy(report, put),
  );
  await assertSameEngine(report, inputs, put, environment);
  await assertCanLogIn(put, inputs.provisioning);
  const [checkout] = await prepareToApply(inputs, put, environment, accessFor(report));
  await lease.update(resumeAttempt(attemptId, put.build));
  const attempt = { id: attemptId, plan: cleared };
  const provisioned = await provision(attempt, checkout, put, lease);
  return record(attempt, provisioned, lease);
}

async function download({ id, plan }: Report, environment: Environment): Promise<Bundle> {
  const [bundle] = await Promise.all([
    loadBundle(environment.history, { id, digest: String(plan?.bundle) }),
    // `init` will need to know this, and the answer is remembered.
    environment.exists(),
  ]);
  return bundle;
}

function assertFlagsFit({ summary }: Report, { manifest }: Bundle, { configuration }: Inputs, { env }: Source): void {
  const purpose = summary.action === 'destroy' ? 'destroy' : 'apply';
  assertUserFlags(engineEnv(env), purpose, ['init', purpose]);
  if (!configuration?.module.ephemeral.size) assertNoNewVariables(env, purpose, manifest.unstored.env);
}

function plannedBy({ plan }: Report, { source }: PutSettings): string | undefined {
  return plan?.engine.kind === source.engine ? plan.engine.version : undefined;
}

/** The plan's files must be in place, because a version manager reads them. */
async function assertSameEngine(
  { id, plan }: Report,
  { dir, configuration }: Inputs,
  put: PutSettings,
  environment: Environment,
): Promise<void> {
  if (!plan?.engine.version || !configuration) return;
  const { source } = put;
  const engine = await engineFor(configuration, put, environment);
  const here = await engineVersion(engine, source.env, join(dir, configuration.root));
  if (plan.engine.kind === source.engine && plan.engine.version === here) return;
  throw new Failure(
    `Plan ${id} was made by ${ENGINE_NAMES[plan.engine.kind]} ${plan.engine.version}, and this put runs ` +
      `${ENGINE_NAMES[source.engine]} ${here}. Use the same engine, or run the plan job again.`,
  );
}

function accessFor({ plan }: Report): BackendAccess {
  return { credentialsApart: true, throughEnv: plan?.credentials === 'env' };
}
