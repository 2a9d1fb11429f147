import type { Response } from '../concourse/request.ts';
import { ifReadable } from '../environment/find.ts';
import type { Job } from '../flow/job.ts';
import type { Turn } from '../history/lease.ts';
import { effectsOf } from '../model/summary.ts';
import { destroyedVersion, newId } from '../model/version.ts';
import { begin } from '../stages/apply/apply.ts';
import { announce, recordDestroyed, reportChange, responseOf } from '../stages/record.ts';

/** Finishes a destroy that needs no configuration, because the state is empty or gone. Otherwise answers undefined. */
export async function destroyNothing(job: Job, turn: Turn): Promise<Response | undefined> {
  const { env } = job;
  const journal = await env.history.current();
  const read = await ifReadable(env.state().then((state) => ({ state })));
  if (journal.unsaved || !read || read.state?.empty === false) return undefined;

  const tidy = !read.state || env.workspace === 'default';
  const previous = tidy && journal.latest?.destroyed && (await responseOf(job, journal, journal.latest));
  if (previous) return announce(`"${env.name}" is already destroyed.`, previous);

  const change = { id: newId(), intent: 'destroy', effects: effectsOf(undefined), engineVersion: '' } as const;
  await begin(job, turn, change);
  const response = await reportChange(job, change, 'destroyed', undefined, destroyedVersion(env.name, change.id));
  await recordDestroyed(job, turn, change.id, read.state, response.version);
  return announce(`"${env.name}" holds no resources, so there was nothing to destroy.`, response);
}
