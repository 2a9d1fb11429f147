import { readFileSync } from 'node:fs';
import type { EngineKind } from '../engine/find.ts';
import type { Outputs, StateHead } from '../model/state.ts';
import type { Summary } from '../model/summary.ts';
import { Failure } from '../runtime/failure.ts';
import { parseJson, toJson } from '../runtime/json.ts';
import { scratchFile } from '../runtime/scratch.ts';
import type { History } from './history.ts';
import { type Build, FORMAT, needKnownFormat } from './journal.ts';

export type Metadata = readonly { readonly name: string; readonly value: string }[];

/** All that a get needs of one run. */
export interface Report {
  readonly format: number;
  readonly id: string;
  readonly time: string;
  readonly build: Build;
  readonly summary: Summary;
  readonly outputs: Outputs;
  /** As the put printed it. Every get overwrites a version's metadata, so it must repeat this. */
  readonly metadata: Metadata;
  /** The state that the outputs come from, which for a plan is the one that it was made from. */
  readonly state?: StateHead;
  readonly plan?: PlanFacts;
}

export interface PlanFacts {
  /** The engine's text, in colour. */
  readonly text: string;
  /** The provisioning that will follow, in words. */
  readonly provisioning: string;
  readonly engine: { readonly kind: EngineKind; readonly version: string };
  readonly backend: string;
  /** Digests. A preview has no bundle, and a plan to provision has no JSON. */
  readonly json?: string;
  readonly bundle?: string;
  readonly fingerprint?: Fingerprint;
  /** Every instance that the plan knows, so that a guard can tell when its pattern matches nothing. */
  readonly addresses?: readonly string[];
}

/** How `plan_run` tells which plan the mounted files belong to. */
export interface Fingerprint {
  readonly root: string;
  /** Digests of the root module's input as it was mounted, and of modules in other inputs, by path. */
  readonly files: Readonly<Record<string, string>>;
  /** A digest of the variables that the user gave. */
  readonly variables: string;
}

/** Resolves to the report's checksum. */
export function saveReport(history: History, report: Report): Promise<string> {
  return history.save({ id: report.id, kind: 'report' }, scratchFile('report.json', toJson(report)));
}

export async function loadReport(history: History, id: string, checksum?: string): Promise<Report> {
  const name = { id, kind: 'report' } as const;
  const text = readFileSync(await history.need(name, checksum), 'utf8');
  const damaged = new Failure(
    `The report of ${id} is damaged, or is that of another run: see ${history.locate(name)}.`,
  );
  let report: Report | null;
  try {
    report = parseJson(text);
  } catch {
    throw damaged;
  }
  needKnownFormat(report?.format ?? FORMAT, `The report of ${id}`);
  if (report?.id !== id || report.summary?.env_name !== history.envName) throw damaged;
  return report;
}
