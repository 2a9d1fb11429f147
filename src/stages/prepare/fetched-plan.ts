import { join } from 'node:path';
import { idOf, readVersion } from '../../concourse/request.ts';
import { matchesGlob } from '../../environment/find.ts';
import { readMap, readName } from '../../inputs/documents.ts';
import { isMounted, requirePath } from '../../inputs/paths.ts';
import { envName } from '../../model/env-name.ts';
import type { Version } from '../../model/version.ts';
import type { PutSettings } from '../../options/put.ts';
import { VERSION_FILE } from '../../render/get-files.ts';
import { Failure } from '../../runtime/failure.ts';

/** The version of the plan that a get wrote into `from`. It must be for the environment that the put names, if any. */
export async function fetchedPlan(put: PutSettings, from: string, orPreview = false): Promise<Version> {
  requirePath(put.dir, from, 'plan', 'directory');
  if (!isMounted(put.dir, join(from, VERSION_FILE))) {
    throw new Failure(`plan: "${from}" has no ${VERSION_FILE}. It must be the directory of a get of this resource.`);
  }
  const version = readVersion(await readMap(put.dir, join(from, VERSION_FILE), 'plan')) ?? {};
  if (!(version.plan_id || (orPreview && version.action === 'preview')) || !version.env_name) {
    const what = version.action ?? (version.destroyed ? 'destroyed environment' : 'state');
    const advice =
      what === 'preview'
        ? 'A preview can never be applied.'
        : 'Fetch a plan, with "passed" naming the job that makes it.';
    throw new Failure(`plan: "${from}" holds a version of a ${what}, not of a plan. ${advice}`);
  }
  const [name, pattern] = [configuredName(put), put.source.envPattern];
  if (name ? name === version.env_name : !pattern || matchesGlob(pattern)(version.env_name)) return version;
  throw new Failure(
    `Plan ${idOf(version)} is for "${version.env_name}", and this put is configured for "${name ?? pattern}".`,
  );
}

/** The environment that the put's options name, if any. This makes no random name. */
export function configuredName({ dir, naming }: PutSettings): string | undefined {
  if (naming.file) return envName(readName(dir, naming.file));
  return naming.random ? undefined : naming.name;
}
