import { log } from '../../concourse/log.ts';
import { readResources } from '../../config/resources.ts';
import { EngineFailure } from '../../engine/spawn.ts';
import { asProvisioned, kindOfLine } from '../../engine/text/outcome.ts';
import type { WorkingDirectory } from '../../environment/working-directory.ts';
import { Overlay } from '../../inputs/overlay.ts';
import { addressesOf, normalAddress } from '../../model/address.ts';
import type { Cleared } from '../../model/plan.ts';
import type { Instance, State } from '../../model/state.ts';
import { effectsOf } from '../../model/summary.ts';
import { Failure, messageOf } from '../../runtime/failure.ts';
import { counted, listed } from '../../runtime/text.ts';
import { Twins, wavesOf, withoutTaints } from './twins.ts';

/**
 * Runs the creation-time provisioners of the instances that the plan names for this.
 * The real state changes only by untainting those that succeed.
 */
export async function reprovision(plan: Cleared, workdir: WorkingDirectory, state: State | undefined): Promise<void> {
  const addresses = plan.effects.provisioning.reprovision.map(normalAddress);
  const wanted = new Set(addresses);
  const instances = state?.instances.filter(({ address }) => wanted.has(address)) ?? [];
  if (!state || instances.length === 0) return;
  const twins = new Twins(readResources(workdir.dir, workdir.engine), addresses);
  log.heading(`Running provisioners again on ${counted(instances.length, 'instance')}`);

  let failure: unknown;
  // Clear every taint in the copy, or targeting the twin of `web[0]` would replace a tainted `web[1]`.
  const copy = await workdir.onCopyOf(withoutTaints(state.text), async (onCopy) => {
    const generated = new Overlay();
    try {
      twins.writeTo(generated);
      for (const wave of wavesOf(instances)) await createTwins(plan, onCopy, twins, wave);
    } catch (error) {
      failure = error;
    }
    return onCopy.pull().finally(() => generated.undo());
  });
  const created = new Set(addressesOf(copy?.instances.filter(({ tainted }) => !tainted)));
  const succeeded = instances.filter(({ address }) => created.has(twins.addressFor(address)));

  for (const { address } of succeeded.filter(({ tainted }) => tainted)) {
    await workdir.cli.untaint(workdir.workspace, address);
    log.line(`${address} is no longer tainted.`);
  }
  if (!failure) return;
  const rest = addressesOf(instances.filter((instance) => !succeeded.includes(instance)));
  const cause = failure instanceof ShownAbove ? '' : `\n${twins.translate(messageOf(failure))}`;
  throw new Failure(
    `The provisioners of these instances failed, or did not run. Nothing was replaced.${listed(rest)}${cause}`,
  );
}

/** The engine has printed the cause already. */
class ShownAbove extends Failure {}

async function createTwins(
  plan: Cleared,
  { cli, workspace }: WorkingDirectory,
  twins: Twins,
  wave: readonly Instance[],
): Promise<void> {
  const targets = wave.map(({ address }) => twins.addressFor(address));
  const file = await cli.plan(workspace, { refresh: false, targets, twins: true });
  const { changes } = effectsOf((await cli.show(workspace, file)).json);
  const others = changes.filter(({ address, action }) => action !== 'create' || !targets.includes(address));
  if (others.length > 0 || changes.length !== targets.length) {
    const pending = listed(others.map(({ action, address }) => `${action} ${address}`));
    throw new Failure(`The configuration no longer agrees with the state, so it needs an apply first.${pending}`);
  }
  const result = await cli.apply(workspace, plan, file, (line, stream) => {
    const translated = twins.translate(line);
    if (stream === 'stderr') return translated;
    // Show only what the provisioners print. The rest is about the twins and the copy of the state.
    return translated === line || kindOfLine(line) === 'creating' ? undefined : asProvisioned(translated);
  });
  if (result.kind !== 'done') throw result.error instanceof EngineFailure ? new ShownAbove() : result.error;
}
