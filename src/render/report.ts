import { type Build, FORMAT } from '../history/journal.ts';
import type { Metadata, PlanFacts, Report } from '../history/report.ts';
import { headOf, type State } from '../model/state.ts';
import { type Summary, summaryOf } from '../model/summary.ts';
import { metadataOf } from './metadata.ts';

interface Content {
  readonly summary: Summary;
  readonly state: State | undefined;
  readonly metadata: Metadata;
  readonly plan?: PlanFacts;
}

export function newReport(id: string, build: Build, { summary, state, metadata, plan }: Content): Report {
  const time = new Date().toISOString();
  return {
    format: FORMAT,
    id,
    time,
    build,
    summary,
    outputs: state?.outputs ?? {},
    metadata,
    state: headOf(state),
    plan,
  };
}

/** For a state that was changed elsewhere. */
export function outsideReport(id: string, envName: string, state: State): Report {
  const metadata = metadataOf({ terraform_version: state.engineVersion }, state.outputs);
  return newReport(id, { label: 'a change made elsewhere' }, { summary: summaryOf('state', envName), state, metadata });
}
