import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { inflateRawSync } from 'node:zlib';
import { extract } from 'tar';
import { filesUnder, freshDir, writeFiles } from './machine.ts';

/** All that is stored for `prod` as one text, with bundles unpacked and the engine's plan files unzipped. */
export async function storedBytes(backend) {
  const dir = freshDir();
  writeFiles(dir, { journal: JSON.stringify(await backend.journal('prod')) });
  for (const name of await backend.stored()) {
    writeFiles(dir, { [name]: await backend.object('prod', name) });
    const file = join(dir, name);
    if (readFileSync(file)[0] === 0x1f) await extract({ file, cwd: join(file, '..') });
  }
  const contents = filesUnder(dir).map((file) => readFileSync(file));
  return [...contents, ...contents.flatMap(unzipped)].map((bytes) => bytes.toString('latin1')).join('\n');
}

function unzipped(zip) {
  if (zip.toString('latin1', 0, 4) !== 'PK\x03\x04') return [];
  const starts = [...zip.toString('latin1').matchAll(/PK\p{Cc}{2}/gu)].filter(([magic]) => magic === 'PK\x03\x04');
  return starts.map(({ index }) =>
    inflateRawSync(zip.subarray(index + 30 + zip.readUInt16LE(index + 26) + zip.readUInt16LE(index + 28))),
  );
}
