import { colour, log, orWarn } from '../concourse/log.ts';
import type { Response } from '../concourse/request.ts';
import type { Environment, Lease } from '../environment/environment.ts';
import { responseOf } from '../environment/fetch.ts';
import { copyStateIfWatched, describeLostInstances } from '../environment/takeover.ts';
import type { Run } from '../history/formats/current.ts';
import { newReport, runOfReport, saveReport } from '../history/report.ts';
import { failAttempt, finishAttempt, forgetEnvironment, markApplied, together } from '../history/transitions.ts';
import type { Build } from '../model/build.ts';
import type { ApplyAttempt } from '../model/plan.ts';
import { ifReadable, missingIn, type State } from '../model/state.ts';
import { createdBy, type Summary, summaryOf } from '../model/summary.ts';
import { actionVersion, classOf, destroyedVersion, newId, stateVersion, type Version } from '../model/version.ts';
import { commitText, countsText } from '../render/headline.ts';
import { metadataOf } from '../render/metadata.ts';
import { Failure, messageOf } from '../runtime/failure.ts';
import { listed } from '../runtime/text.ts';

/** Stores the report of an attempt that succeeded, gives it its version, and releases the lease. */
export async function record(attempt: ApplyAttempt, provisioned: boolean, lease: Lease): Promise<Response> {
  try {
    return await recordResult(attempt, provisioned, lease);
  } catch (error) {
    await recordFailure(attempt.id, lease, { applied: true });
    throw new Failure(
      `The ${attempt.plan.intent} succeeded, but could not be recorded. Run this job again.\n${messageOf(error)}`,
    );
  }
}

/** `applied` means that the engine's apply succeeded, so that a retry of a stored plan only provisions. */
export async function recordFailure(id: string, lease: Lease, { applied }: { applied: boolean }): Promise<void> {
  const { environment } = lease;
  const state = await environment.state().catch(() => 'unknown' as const);
  const known = state === 'unknown' ? undefined : state;
  await orWarn('Could not record the failure', async () => {
    const watch = known && (await copyStateIfWatched(environment, id, known));
    await lease.update(together(applied && markApplied(id), failAttempt(id, state), watch));
  });
  if (!lease.lost || !known) return;
  const lost = await orWarn('Could not tell what this put has overwritten', () =>
    describeLostInstances(environment, known),
  );
  if (lost) log.error(lost);
}

/** Deletes the workspace, and all that was saved to bring the environment back. Releases the lease. */
export async function recordDestroyed(
  id: string,
  state: State | undefined,
  version: Version | 'none',
  lease: Lease,
): Promise<void> {
  const warning = `Could not delete the empty workspace "${lease.environment.workspace}"`;
  const deleted = await orWarn(warning, () => lease.environment.deleteWorkspace());
  await lease.release(finishAttempt(id, deleted ? undefined : state, version), forgetEnvironment());
  lease.environment.history.dropOrphansBefore(id);
}

/** Stores the report of a run that changes no infrastructure. The caller adds the run to the journal. */
export async function reportRun(
  kind: 'discard' | 'unlock',
  facts: Record<string, string>,
  build: Build,
  environment: Environment,
): Promise<{ run: Run; response: Response }> {
  const { name, history } = environment;
  const [state, metadata] = [await ifReadable(environment.state()), metadataOf(facts)];
  const report = newReport(newId(), build, { summary: summaryOf(kind, name), state, metadata });
  await saveReport(history, report);
  const version = actionVersion(name, kind, report.id);
  return { run: runOfReport(report, kind, version), response: { version, metadata } };
}

/** Prints the last line of a put that succeeded. */
export function announce(text: string, response: Response): Response {
  log.line(`\n${colour.green(text)}`);
  return response;
}

async function recordResult({ id, plan }: ApplyAttempt, provisioned: boolean, lease: Lease): Promise<Response> {
  const { environment } = lease;
  const { name, history } = environment;
  const { intent, effects, stored, engineVersion, source, approvedBy } = plan;
  const [state, { latest }] = await Promise.all([environment.state(), history.current()]);
  const changes = countsText(effects, 'done');
  const report = async (kind: Summary['kind'], of: State | undefined, version: Version): Promise<Response> => {
    const facts = {
      terraform_version: engineVersion,
      changes,
      plan_id: stored?.id,
      plan_build: stored?.build.url,
      commit: source && commitText(source, 'whole'),
      applied_by: lease.build.by ?? lease.build.label,
      approved_by: approvedBy?.join(', '),
    };
    const [summary, metadata] = [
      summaryOf(kind, name, { effects, action: intent, source }),
      metadataOf(facts, of?.outputs),
    ];
    await saveReport(history, newReport(id, lease.build, { summary, state: of, metadata }));
    return { version, metadata };
  };

  if (intent === 'destroy' && !state?.holdsResources) {
    const response = await report('destroyed', undefined, destroyedVersion(name, id));
    await recordDestroyed(id, state, response.version, lease);
    return announce(`"${name}" is destroyed: ${changes}.`, response);
  }
  const watch = await copyStateIfWatched(environment, id, state);
  const overwritten = watch && !plan.applied ? missingIn(state, createdBy(effects)) : [];
  if (overwritten.length > 0) {
    throw new Failure(`Another put has overwritten the state. Import what this one created:${listed(overwritten)}`);
  }
  const unchanged = intent === 'apply' && !stored && !effects.has_changes && !provisioned;
  const previous = unchanged && classOf(latest) === 'states' && (await responseOf(environment, latest));
  if (previous) {
    await lease.release(finishAttempt(id, state, 'same'), watch);
    return announce(`"${name}" is up to date, so its version stays the same.`, previous);
  }
  const response =
    intent === 'provision'
      ? await report(intent, state, actionVersion(name, intent, id))
      : await report('state', state, stateVersion(name, state, id));
  await lease.release(finishAttempt(id, state, response.version), watch);
  const result = intent === 'provision' ? 'provisioned' : `at serial ${state?.serial ?? 0}: ${changes}`;
  return announce(`"${name}" is ${result}.`, response);
}
