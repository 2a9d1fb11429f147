import { chmodSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Makes the directory that holds all that the tests write, once. PostgreSQL, run as another user, must reach it. */
export default function makeTestRoot() {
  if (process.env.TEST_ROOT) return;
  const root = mkdtempSync(join(tmpdir(), 'ctr-test-'));
  chmodSync(root, 0o755);
  process.env.TEST_ROOT = root;
  process.once('exit', () => rmSync(root, { recursive: true, force: true }));
}
