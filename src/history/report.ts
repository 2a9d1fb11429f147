import type { Build } from '../model/build.ts';
import { headOf, type State } from '../model/state.ts';
import { withAddresses } from '../model/summary.ts';
import type { Version } from '../model/version.ts';
import { Failure } from '../runtime/failure.ts';
import { jsonIn, toJson } from '../runtime/json.ts';
import { scratchFile } from '../runtime/scratch.ts';
import { secrets } from '../secrets/step.ts';
import type { Report, Run } from './formats/current.ts';
import { upgrade } from './formats/format.ts';
import { REPORT } from './formats/report.ts';
import type { History } from './history.ts';

type ReportContent = Pick<Report, 'summary' | 'metadata' | 'plan'> & { readonly state: State | undefined };

/** Also notes what a get must mask, because a get does not know this put's secrets. */
export function newReport(id: string, build: Build, { summary, state, metadata, plan }: ReportContent): Report {
  const outputs = state?.outputs ?? {};
  const report: Report = {
    format: REPORT.newest,
    id,
    time: new Date().toISOString(),
    build,
    summary,
    outputs,
    metadata,
    state: headOf(state),
    plan,
  };
  const hidden = secrets.within(Object.values(outputs).map(({ value, sensitive }) => !sensitive && value));
  const masked = withAddresses(summary, (address) => (address.includes('"') ? secrets.mask(address) : address));
  return {
    ...report,
    ...(hidden.length > 0 && { secrets: hidden }),
    ...(toJson(masked) !== toJson(summary) && { masked_summary: masked }),
  };
}

/** Resolves to the report's checksum. */
export function saveReport(history: History, report: Report): Promise<string> {
  return history.save({ id: report.id, kind: 'report' }, scratchFile('report.json', toJson(report)));
}

export async function loadReport(history: History, id: string, checksum?: string): Promise<Report> {
  const name = { id, kind: 'report' } as const;
  const text = await history.requireText(name, checksum);
  const report = upgrade(REPORT, jsonIn(text), `The report of ${id}`);
  if (report?.id !== id || report.summary.env_name !== history.envName) {
    throw new Failure(`The report of ${id} is damaged, or is that of another run: see ${history.locate(name)}.`);
  }
  secrets.fromStored({ addresses: () => report.plan?.addresses ?? [] });
  return report;
}

/** The journal's entry for a run that is over, and whose only object is its report. */
export function runOfReport({ id, time, build }: Report, kind: Run['kind'], version: Version): Run {
  return { id, kind, time, build, status: 'recorded', version, objects: ['report'] };
}
