import type { Report } from '../history/formats/current.ts';
import { newReport } from '../history/report.ts';
import type { State } from '../model/state.ts';
import { summaryOf } from '../model/summary.ts';
import { newId } from '../model/version.ts';
import { escapeControls } from '../secrets/escapes.ts';
import { metadataOf } from './metadata.ts';

/** A report as people may see it. Its text was masked when it was stored, but older releases left control characters in. */
export function forPeople(report: Report): Report {
  const { plan, summary, masked_summary = summary } = report;
  return {
    ...report,
    summary: masked_summary,
    plan: plan && { ...plan, text: escapeControls(plan.text), provisioning: escapeControls(plan.provisioning) },
  };
}

/** The report of a state that was changed outside of this resource. */
export function outsideReport(envName: string, state: State): Report {
  const metadata = metadataOf({ terraform_version: state.engineVersion }, state.outputs);
  const content = { summary: summaryOf('state', envName), state, metadata };
  return newReport(newId(), { label: 'a change made elsewhere' }, content);
}
