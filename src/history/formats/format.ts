import { Failure } from '../../runtime/failure.ts';
import { type Fields, isMap } from '../../runtime/json.ts';

/** Turns a document of one format into the next. It need not set `format`. */
export type FormatUpgrade = (older: never) => object;

/** How one kind of document is opened. Each kind has its own format numbers, which start at 1. */
export interface Format<Document extends { readonly format: number }> {
  /** The format that this release writes. */
  readonly newest: Document['format'];
  /** The first leads from format 1 to 2, and the last to `newest`. */
  readonly upgrades: readonly FormatUpgrade[];
  /** Whether a document of any known format has the keys that the upgrades and its readers rely on. */
  readonly isIntact: (document: Fields) => boolean;
}

/** Brings a parsed document to the newest format. Returns undefined if it is damaged. `name` is for the message. */
export function upgrade<Document extends { readonly format: number }>(
  { newest, upgrades, isIntact }: Format<Document>,
  document: unknown,
  name: string,
): Document | undefined {
  if (!isMap(document) || !Number.isInteger(document.format)) return undefined;
  const format = Number(document.format);
  if (format > newest) {
    throw new Failure(
      `${name} has format ${format}, and this release reads up to ${newest}. Use a newer release of the resource.`,
    );
  }
  if (format < 1 || !isIntact(document)) return undefined;
  const upgraded = upgrades.slice(format - 1).reduce<object>((older, step) => step(older as never), document);
  return { ...upgraded, format: newest } as Document;
}
