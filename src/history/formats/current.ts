// The format that this release writes, and how it gets there from older ones.

import { Failure } from '../../runtime/failure.ts';
import { isMap } from '../../runtime/json.ts';
import type * as Latest from './format-1.ts';

export const FORMAT = 1;

type Frozen<T> = { readonly [Key in keyof T]: Frozen<T[Key]> };

/** Only `transitions.ts` may use this. Everywhere else a journal is read-only, at every depth. */
export type JournalDraft = Latest.Journal;

export type Journal = Frozen<Latest.Journal>;
export type Run = Frozen<Latest.Run>;
export type ObjectRef = Frozen<Latest.ObjectRef>;
export type LeaseRecord = Frozen<Latest.LeaseRecord>;
export type HostRecord = Frozen<Latest.HostRecord>;
export type Report = Omit<Frozen<Latest.Report>, 'outputs'> & Pick<Latest.Report, 'outputs'>;
export type PlanFacts = Frozen<Latest.PlanFacts>;
export type Fingerprint = Frozen<Latest.Fingerprint>;
export type Surroundings = Frozen<Latest.Surroundings>;
export type StoredTask = Latest.StoredTask;
export type Manifest = Omit<Frozen<Latest.Manifest>, 'provisioning'> & Pick<Latest.Manifest, 'provisioning'>;

export type DocumentKind = 'journal' | 'report' | 'manifest';

/** Turns a document of one format into the next. A kind of document that did not change needs no entry. */
export type Upgrade = Partial<Record<DocumentKind, (document: never) => object>>;

/** The first entry leads from format 1 to 2, and so on. To add one, also raise `FORMAT` and point `Latest` at its types. */
const UPGRADES: readonly Upgrade[] = [];

/** Brings a parsed document to the newest format. Returns undefined if it has no format, and so is damaged. */
export function upgrade<T>(kind: DocumentKind, document: unknown, name: string, upgrades = UPGRADES): T | undefined {
  if (!isMap(document) || !Number.isInteger(document.format) || Number(document.format) < 1) return undefined;
  const [format, newest] = [Number(document.format), upgrades.length + 1];
  if (format > newest) {
    throw new Failure(
      `${name} has format ${format}, and this release reads up to ${newest}. Use a newer release of the resource.`,
    );
  }
  const steps = upgrades.slice(format - 1);
  return {
    ...steps.reduce<object>((older, step) => step[kind]?.(older as never) ?? older, document),
    format: newest,
  } as T;
}
