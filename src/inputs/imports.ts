import { isInstanceAddress, normalAddress, withoutKeys } from '../model/address.ts';
import { Failure } from '../runtime/failure.ts';
import { isMap } from '../runtime/json.ts';
import { readMap } from './documents.ts';

/** Ids by normal address. A later file wins. */
export async function readImports(dir: string, files: readonly string[]): Promise<Map<string, string>> {
  const imports = new Map<string, string>();
  for (const file of files) {
    const inFile = new Set<string>();
    for (const [address, id] of Object.entries(await readMap(dir, file, 'import_files', 'text'))) {
      const place = `import_files: ${JSON.stringify(address.slice(0, 200))} in "${file}"`;
      if (!isInstanceAddress(address)) throw new Failure(`${place} is not the address of a resource instance.`);
      // Without its id, the resource would be created a second time.
      if (isMap(id) || Array.isArray(id) || String(id ?? '').trim() === '') {
        throw new Failure(`${place} must be given one id.`);
      }
      const normal = normalAddress(address);
      if (inFile.has(normal)) throw new Failure(`${place} is given twice, in two spellings.`);
      inFile.add(normal);
      imports.set(normal, String(id));
    }
  }
  return imports;
}

/** Whether one of the module's own import blocks, given by its `to`, may be for this address. */
export function isImportedBy(to: string, address: string): boolean {
  const compact = to.replace(/("(?:[^"\\]|\\.)*")|\s+/g, '$1');
  const interpolates = /[$%]\{/.test(compact.replace(/\$\$\{|%%\{/g, ''));
  if (isInstanceAddress(compact) && !interpolates) return normalAddress(compact) === normalAddress(address);
  return withoutIndexes(withoutKeys(compact)) === withoutKeys(address);
}

/** An index that the engine computes can hold others, as in `a.b[var.keys[each.key]]`. */
function withoutIndexes(text: string): string {
  const shorter = text.replace(/\[[^[\]]*\]/g, '');
  return shorter === text ? text : withoutIndexes(shorter);
}
