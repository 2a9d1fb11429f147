import { backendId } from '../backends/credentials.ts';
import { log } from '../concourse/log.ts';
import { foretellGuard } from '../gates/verdict.ts';
import type { Run } from '../history/journal.ts';
import { type Report, saveReport } from '../history/report.ts';
import { addRun, latestChange, liveLease } from '../history/transitions.ts';
import { headOf } from '../model/state.ts';
import { summaryOf } from '../model/summary.ts';
import { actionVersion, newId, planVersion, type Version } from '../model/version.ts';
import { countsText, headline } from '../render/headline.ts';
import { metadataOf } from '../render/metadata.ts';
import { newReport } from '../render/report.ts';
import { interruption } from '../runtime/interrupt.ts';
import { fingerprintOf } from './plan/pack.ts';
import type { Proposal } from './plan/plan.ts';
import type { Opened } from './prepare/checkout.ts';

/** Stores a plan or a preview under a new id, and shows its headline. The journal names it only once all of it is there. */
export async function storePlan(
  kind: 'plan' | 'preview',
  opened: Opened,
  proposal: Proposal,
): Promise<{ version: Version; report: Report }> {
  const { place, journal } = opened;
  const { put, env, build } = place.job;
  const { intent, effects, jsonFile, bundleFile, addresses } = proposal;
  // The engine may have waited for a running apply. And an encrypted workspace that it has just created looks full.
  const unsure =
    liveLease(journal) || (!opened.state && put.source.engine === 'opentofu' && put.source.encryptionKeys.length > 0);
  const id = newId();
  const [json, bundle, fingerprint, state] = await Promise.all([
    jsonFile && env.history.save({ id, kind: 'plan' }, jsonFile),
    bundleFile && env.history.save({ id, kind: 'bundle' }, bundleFile),
    fingerprintOf(place),
    unsure ? place.state() : opened.state,
  ]);

  const engine = { kind: put.source.engine, version: proposal.engineVersion };
  const report = newReport(id, build, {
    summary: summaryOf(kind, env.name, effects, intent),
    state,
    metadata: metadataOf({
      action: intent,
      changes: countsText(effects),
      plan_build: build.url,
      terraform_version: engine.version,
    }),
    plan: {
      text: proposal.text,
      provisioning: proposal.provisioningText,
      engine,
      backend: backendId(put.source.backend),
      json,
      bundle,
      fingerprint,
      addresses,
    },
  });
  const checksum = await saveReport(env.history, report);
  const version = kind === 'plan' ? planVersion(env.name, id, checksum) : actionVersion(env.name, kind, id);
  const run: Run = {
    id,
    kind,
    intent,
    time: report.time,
    build,
    status: kind === 'plan' ? 'pending' : 'recorded',
    version,
    objects: ['report', ...(json ? ['plan' as const] : []), ...(bundle ? ['bundle' as const] : [])],
    after: latestChange(journal),
  };
  interruption.throwIfAborted();
  const outrun = await env.history.update((now) => {
    if (state?.empty) now.state ??= headOf(state);
    addRun(now, run);
    return kind === 'plan' && run.after !== latestChange(now);
  });

  for (const part of [proposal.provisioningText, headline(report)]) if (part) log.line(`\n${part}`);
  foretellGuard(put.guard, { effects, addresses });
  if (outrun) {
    log.warn(`This plan is already stale: another put began to change "${env.name}" while it was being made.`);
  }
  return { version, report };
}
