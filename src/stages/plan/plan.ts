import { engineVersion } from '../../engine/engine-version.ts';
import { type Effects, effectsOf, withProvisioning } from '../../model/summary.ts';
import type { Intent } from '../../options/put.ts';
import type { Opened } from '../prepare/checkout.ts';
import { foreseeProvisioning, prepareProvisioning } from '../provision.ts';
import { analyse, runPlan } from './engine-plan.ts';
import { packInputs } from './pack.ts';

/** A plan with all that is needed to judge it, store it or carry it out. */
export interface Proposal {
  readonly intent: Intent;
  readonly effects: Effects;
  /** These three are absent where the engine has nothing to plan, as when the put only provisions. */
  readonly planFile: string | undefined;
  readonly jsonFile: string | undefined;
  readonly addresses: readonly string[] | undefined;
  readonly text: string;
  readonly provisioningText: string;
  readonly engineVersion: string;
  readonly bundleFile: string | undefined;
}

interface Wanted {
  /** Whether to pack the inputs, and whether the plan goes in with them. */
  readonly bundle: 'none' | 'inputs' | 'inputs and plan';
  /** Instances whose provisioners this put has already run. */
  readonly rescued?: readonly string[];
}

/** The plan stage of every action. */
export async function propose(
  { place, state, journal }: Opened,
  intent: Intent,
  { bundle, rescued = [] }: Wanted,
): Promise<Proposal> {
  const { put, env } = place.job;
  await prepareProvisioning(place);
  const planned = intent === 'provision' ? undefined : await runPlan(place, intent, put.scope, state);
  const analysing = Promise.resolve(planned && analyse(place, planned));
  const packing = async (): Promise<string> =>
    packInputs(
      place,
      bundle === 'inputs' ? undefined : planned?.file,
      analysing.then((analysis) => analysis?.json),
    );
  const [analysis, bundleFile] = await Promise.all([analysing, bundle === 'none' ? undefined : packing()]);

  const json = analysis?.json;
  const effects = effectsOf(json, put.scope.refreshOnly);
  const foreseen = await foreseeProvisioning(place, { state, journal, json, effects, rescued });
  const known = json?.resource_changes?.flatMap(({ address, previous_address = [] }) =>
    [address, previous_address].flat(),
  );
  return {
    intent,
    effects: withProvisioning(effects, foreseen.summary),
    planFile: planned?.file,
    jsonFile: analysis?.jsonFile,
    addresses: json && [...new Set([...(known ?? []), ...(state?.instances ?? []).map(({ address }) => address)])],
    text: analysis?.text ?? '',
    provisioningText: foreseen.text,
    engineVersion:
      json?.terraform_version ??
      (place.inputs.configuration ? await engineVersion(env.site.engine(), put.source.env) : ''),
    bundleFile,
  };
}
