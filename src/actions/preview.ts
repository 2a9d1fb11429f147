import type { Response } from '../concourse/request.ts';
import type { Job } from '../flow/job.ts';
import { countsText } from '../render/headline.ts';
import { Failure } from '../runtime/failure.ts';
import { propose } from '../stages/plan/plan.ts';
import { openForPlan } from '../stages/prepare/checkout.ts';
import { mountedInputs } from '../stages/prepare/mounted-inputs.ts';
import { storePlan } from '../stages/store.ts';

/** A plan that can never be applied: its report and JSON are stored, and neither the plan file nor the inputs. */
export async function preview(job: Job, failOn: 'changes' | 'drift' | undefined): Promise<Response> {
  const opened = await openForPlan(job, 'apply', await mountedInputs(job));
  const { version, report } = await storePlan('preview', opened, await propose(opened, 'apply', { bundle: 'none' }));
  const { summary } = report;
  const list = (items: readonly { action: string; address: string }[]): string =>
    items.map(({ action, address }) => `\n  ${action.padEnd(7)} ${address}`).join('');
  if (failOn === 'drift' && summary.drift.length > 0) {
    throw new Failure(
      `"${job.env.name}" has drifted (fail_on: drift). Changed or deleted outside of the engine:${list(summary.drift)}`,
    );
  }
  if (failOn === 'changes' && summary.has_changes) {
    const outputs = summary.output_changes.map(({ name, action }) => ({ action, address: `output.${name}` }));
    throw new Failure(
      `"${job.env.name}" is not up to date (fail_on: changes): ${countsText(summary)}.${list([...summary.changes, ...outputs])}`,
    );
  }
  return { version, metadata: report.metadata };
}
