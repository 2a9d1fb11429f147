import type { Turn } from '../history/lease.ts';
import { finishChange } from '../history/transitions.ts';
import { parsePattern } from '../model/address.ts';
import { newId } from '../model/version.ts';
import { declare, reprovision } from '../provision/provisioners/reprovision.ts';
import { withProvisioners } from '../provision/provisioners/select.ts';
import { Failure } from '../runtime/failure.ts';
import { begin, recordFailure } from '../stages/apply/apply.ts';
import type { Opened } from '../stages/prepare/checkout.ts';

/** There is no sound way to plan as if an instance were untainted, so one that `reprovision` names is rescued first. */
export async function rescueTainted(opened: Opened, turn: Turn): Promise<{ opened: Opened; rescued: string[] }> {
  const { place } = opened;
  const rescued = taintedAndNamed(opened);
  if (rescued.length === 0) return { opened, rescued };

  const id = newId();
  await begin(place.job, turn, { id, intent: 'provision' });
  try {
    await reprovision(place, rescued, opened.state);
  } catch (error) {
    await recordFailure(place, turn, id, false);
    throw error;
  }
  const state = await place.state();
  const journal = await turn.update((now) => {
    finishChange(now, id, state);
    // The state has moved, so this put needs a new version even if its plan is empty.
    return Object.assign(now, { latest: undefined });
  });
  return { opened: { place, state, journal }, rescued };
}

export function refuseTainted(opened: Opened): void {
  const tainted = taintedAndNamed(opened);
  if (tainted.length === 0) return;
  throw new Failure(
    `reprovision names tainted instances, which a plan would replace: ${tainted.join(', ')}. plan_only changes ` +
      'nothing, so it cannot rescue them. Run a put with "action: provision" and this reprovision first.',
  );
}

function taintedAndNamed({ place, state }: Opened): string[] {
  const patterns = place.inputs.provisioning.reprovision.map((text) => parsePattern(text).instances);
  const tainted = (state?.instances ?? []).filter(
    ({ address, tainted }) => tainted && patterns.some((pattern) => pattern.test(address)),
  );
  if (tainted.length === 0) return [];
  const { resources } = declare(place);
  return withProvisioners(
    tainted.map(({ address }) => address),
    resources,
  );
}
