import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { LOCK_FILE, lockedProviders } from '../config/lock-file.ts';
import { GENERATED } from '../inputs/overlay.ts';
import { isFile } from '../runtime/files.ts';
import { toJson } from '../runtime/json.ts';

/**
 * Runs `init` for a stored plan, and leaves the lock file as it was reviewed. The engine then runs only those providers,
 * and checks each against it. `-lockfile=readonly` would not do: it fails where the plan's own `init` passed.
 */
export async function withReviewedProviders(root: string, init: () => Promise<void>): Promise<void> {
  const file = join(root, LOCK_FILE);
  if (!isFile(file)) return init();
  const content = readFileSync(file);
  const reviewed = lockedProviders(root).map(({ address }) => address);
  await init();
  const installed = lockedProviders(root).map(({ address }) => address);
  writeFileSync(file, content);

  // The apply insists on every locked provider, also one that was only for a test module which is not stored.
  const missing = reviewed.filter((address) => !installed.includes(address));
  if (missing.length === 0) return;
  const override = join(root, `${GENERATED}providers_override.tf.json`);
  const required = Object.fromEntries(missing.map((source, index) => [`concourse-locked-${index}`, { source }]));
  writeFileSync(override, toJson({ terraform: { required_providers: required } }));
  await init().finally(() => rmSync(override));
  writeFileSync(file, content);
}
