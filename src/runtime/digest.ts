import { createHash } from 'node:crypto';
import { createReadStream, readFileSync, statSync } from 'node:fs';

export function digest(data: string | Uint8Array, encoding: 'hex' | 'base64' = 'hex'): string {
  return createHash('sha256').update(data).digest(encoding);
}

export async function digestFile(path: string): Promise<string> {
  // For the many small files of a checkout, a stream costs far more than the hashing.
  if (statSync(path).size < 2 ** 20) return digest(readFileSync(path));
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(path)) hash.update(chunk);
  return hash.digest('hex');
}
