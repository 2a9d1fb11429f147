import { Workplace } from '../../environment/working-directory.ts';
import type { Job } from '../../flow/job.ts';
import type { Turn } from '../../history/lease.ts';
import { migrate } from '../../legacy/adopt.ts';
import type { Intent } from '../../options/put.ts';
import { restoreState } from '../apply/errored-state.ts';
import { type Observed, observe } from './baseline.ts';
import type { Inputs } from './mounted-inputs.ts';
import { chooseInputs } from './stored-inputs.ts';

export interface Opened extends Observed {
  readonly place: Workplace;
}

/** All that comes before a new plan. */
export async function openForPlan(job: Job, intent: Intent, mounted: Inputs | undefined, turn?: Turn): Promise<Opened> {
  const inputs = await chooseInputs(job, intent, mounted);
  if (job.put.action.kind !== 'preview') await migrate(job, turn);
  return open(job, inputs, turn);
}

/** Sets the engine up, and brings the state and the journal up to date with each other. */
export async function open(job: Job, inputs: Inputs, turn?: Turn): Promise<Opened> {
  const place = await Workplace.prepare(job, inputs);
  await restoreState(place, turn);
  return { place, ...(await observe(job, () => place.state(), turn)) };
}
