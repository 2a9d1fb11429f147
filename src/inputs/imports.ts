import { isInstanceAddress, withoutKeys } from '../model/address.ts';
import { Failure } from '../runtime/failure.ts';
import { isMap } from '../runtime/json.ts';
import { readMap } from './documents.ts';

/** Ids by address. A later file wins. */
export async function readImports(dir: string, files: readonly string[]): Promise<Map<string, string>> {
  const imports = new Map<string, string>();
  for (const file of files) {
    for (const [address, id] of Object.entries(await readMap(dir, file, 'import_files', 'text'))) {
      const place = `import_files: ${JSON.stringify(address.slice(0, 200))} in "${file}"`;
      if (!isInstanceAddress(address)) throw new Failure(`${place} is not the address of a resource instance.`);
      // Without its id, the resource would be created a second time.
      if (isMap(id) || Array.isArray(id) || String(id ?? '').trim() === '') {
        throw new Failure(`${place} must be given one id.`);
      }
      imports.set(address, String(id));
    }
  }
  return imports;
}

/** Whether one of the module's own import blocks, given by its `to`, may be for this address. */
export function isImportedBy(to: string, address: string): boolean {
  const computedKey = /\[(?!\s*(\d+|"[^"$]*")\s*\])[^\]]*\]/g;
  const same = (a: string, b: string): boolean => a.replace(/\s/g, '') === b.replace(/\s/g, '');
  return to.match(computedKey)
    ? same(withoutKeys(to.replace(computedKey, '')), withoutKeys(address))
    : same(to, address);
}
