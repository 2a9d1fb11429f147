import { installedComponents } from '../../config/components.ts';
import { ignoredPaths, type Resource, readResources } from '../../config/resources.ts';
import { addressesOf, withoutKeys } from '../../model/address.ts';
import type { IgnoredPaths } from '../../model/drift.ts';
import type { Plan } from '../../model/plan.ts';
import { type PlanJson, variablesIn } from '../../model/plan-json.ts';
import type { Picture } from '../../model/reach.ts';
import type { Commit, Upstream } from '../../model/review.ts';
import type { State } from '../../model/state.ts';
import { effectsOf, type Intent, withMaskedText, withProvisioning } from '../../model/summary.ts';
import type { PutSettings } from '../../options/put.ts';
import { leavesOf, mapValues } from '../../runtime/json.ts';
import { mask, secretsWithin } from '../../secrets/mask.ts';
import type { Baseline } from '../prepare/baseline.ts';
import type { Checkout } from '../prepare/checkout.ts';
import { noteOnDefault } from './default-workspace.ts';
import { runEnginePlan, showPlan } from './engine-plan.ts';
import { packInputs } from './pack.ts';
import { drawPicture } from './picture.ts';
import { type ProvisioningRequest, predictProvisioning, prepareProvisioning } from './provisioning.ts';

/** A plan that this put has made, with all that is needed to show it or store it. */
export interface NewPlan extends Plan {
  readonly engineVersion: string;
  /** The engine's text, in colour and masked. */
  readonly text: string;
  readonly provisioningText: string;
  readonly notes: readonly string[];
  readonly upstream?: readonly Upstream[];
  /** For a preview that failed: the first error, in one line. */
  readonly error?: string;
  /** See `PlanFacts` for these two. */
  readonly unmounted?: string;
  readonly secretLeaves?: Record<string, number[]>;
  readonly jsonFile?: string;
  readonly bundleFile?: string;
  /** Only a plan that is stored needs its picture. */
  readonly draw?: () => Promise<Picture | undefined>;
}

export interface PlanRequest extends ProvisioningRequest {
  readonly intent: Intent;
  /** False to plan without the state lock. */
  readonly lock?: boolean;
  /** What to pack into a bundle, if anything. Inputs alone are left unpacked if they are too large. */
  readonly pack?: 'inputs' | 'inputs and plan';
}

/** Has the engine plan, unless the intent is only to provision, and works out the provisioning that will follow. */
export async function makePlan(
  checkout: Checkout,
  baseline: Baseline,
  put: PutSettings,
  request: PlanRequest,
): Promise<NewPlan> {
  const { intent, lock, pack } = request;
  const { workdir } = checkout;
  prepareProvisioning(checkout);
  const planned =
    intent === 'provision'
      ? undefined
      : await runEnginePlan(checkout, baseline.state, { ...put.scope, destroy: intent === 'destroy', lock });
  // Pack the files while `show` runs.
  const showing = Promise.resolve(planned && showPlan(checkout, planned));
  const packed = pack === 'inputs' ? undefined : planned?.file;
  const json = showing.then((shown) => shown?.json);
  const [shown, bundleFile] = await Promise.all([
    showing,
    pack && packInputs(checkout, { env: put.source.env, planFile: packed, json, optional: pack === 'inputs' }),
    json,
  ]);

  const note = intent === 'apply' ? await noteOnDefault(checkout, baseline.state) : undefined;

  const found = withMaskedText(
    effectsOf(shown?.json, { refreshOnly: put.scope.refreshOnly, ignored: ignoredIn(checkout) }),
  );
  // A destroy evaluates no `check` block, and the engine lists them all as unknown.
  const effects = intent === 'destroy' ? { ...found, checks: [] } : found;
  const provisioning = await predictProvisioning(checkout, baseline, shown?.json, effects, request);
  const engineVersion = shown?.json.terraform_version ?? (await workdir?.cli.version()) ?? '';
  return {
    intent,
    effects: withProvisioning(effects, provisioning.summary),
    file: planned?.file,
    addresses: shown && knownAddresses(shown.json, baseline.state),
    json: shown && (async () => shown.jsonFile),
    engineVersion,
    source: maskedCommit(checkout.commit),
    upstream: checkout.upstream,
    components: workdir && [
      { kind: 'engine', name: workdir.engine, version: engineVersion },
      ...installedComponents(workdir.dir),
    ],
    text: shown?.text ?? '',
    notes: note ? [note] : [],
    provisioningText: provisioning.text,
    secretLeaves: shown && mapValues(variablesIn(shown.json), secretLeavesOf),
    jsonFile: shown?.jsonFile,
    draw: workdir && (() => drawPicture(workdir, effects.changes, baseline.state)),
    bundleFile,
  };
}

export function maskedCommit(commit: Commit | undefined): Commit | undefined {
  return (
    commit && { ...commit, subject: mask(commit.subject).slice(0, 200), author: mask(commit.author).slice(0, 200) }
  );
}

/** The configuration is read only if a replaced resource has drifted. */
function ignoredIn({ workdir }: Checkout): IgnoredPaths {
  let resources: Resource[] | undefined;
  return (address) => {
    resources ??= workdir ? readResources(workdir.dir, workdir.engine) : [];
    const declared = resources.find((each) => each.address === withoutKeys(address));
    return declared ? ignoredPaths(declared.block) : [];
  };
}

function secretLeavesOf(value: unknown): number[] {
  return leavesOf(value).flatMap((leaf, index) => (secretsWithin(leaf).length > 0 ? index : []));
}

function knownAddresses(json: PlanJson, state: State | undefined): string[] {
  const planned = (json.resource_changes ?? []).flatMap(({ address, previous_address = address }) => [
    address,
    previous_address,
  ]);
  return [...new Set([...planned, ...addressesOf(state?.instances)])];
}
