// Loaded only to list a container. The build makes it a file of its own.
import { XMLParser } from 'fast-xml-parser';

interface Page {
  readonly EnumerationResults?: {
    readonly Blobs?: { readonly Blob?: readonly { readonly Name: string }[] };
    readonly NextMarker?: string;
  };
}

/** Reads one page of "List Blobs". The last page has no `nextMarker`. */
export function parseListing(xml: string): { names: string[]; nextMarker: string | undefined } {
  const parser = new XMLParser({
    // A name such as `007` or ` a` stays as it is.
    parseTagValue: false,
    trimValues: false,
    // This also turns on references by number, such as `&#39;`.
    htmlEntities: true,
    isArray: (tag) => tag === 'Blob',
  });
  const { Blobs, NextMarker } = (parser.parse(xml) as Page).EnumerationResults ?? {};
  return { names: (Blobs?.Blob ?? []).map(({ Name }) => Name), nextMarker: NextMarker || undefined };
}
