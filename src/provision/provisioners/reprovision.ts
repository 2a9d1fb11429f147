import { stripVTControlCharacters } from 'node:util';
import { log } from '../../concourse/log.ts';
import { type Resource, readResources } from '../../config/resources.ts';
import { EngineFailure } from '../../engine/spawn.ts';
import type { Workplace } from '../../environment/working-directory.ts';
import { Overlay } from '../../inputs/overlay.ts';
import type { State } from '../../model/state.ts';
import { effectsOf } from '../../model/summary.ts';
import { Failure, messageOf } from '../../runtime/failure.ts';
import { scratchPath } from '../../runtime/scratch.ts';
import { showPlan } from '../../stages/plan/engine-plan.ts';
import { Twins, wavesOf, withoutTaints } from './twins.ts';
import { planWaits } from './waits.ts';

export interface Declared {
  /** As the user wrote them. */
  readonly resources: readonly Resource[];
  /** The addresses of those that wait for cloud-init. */
  readonly waiting: readonly string[];
}

const declared = new WeakMap<Workplace, Declared>();

/** Reads the resources and adds the waits for cloud-init, once. Every plan that follows carries the waits. */
export function declare(place: Workplace): Declared {
  const known = declared.get(place);
  if (known) return known;
  const { dir, engine } = place.workdir.settings;
  const { cloudInit } = place.inputs.provisioning;
  const resources = readResources(dir, engine.kind);
  const waits = cloudInit ? planWaits(dir, engine.kind, resources, cloudInit) : undefined;
  for (const [path, content] of waits?.files ?? []) place.job.overlay.write(path, content);
  const result = { resources, waiting: waits?.addresses ?? [] };
  declared.set(place, result);
  return result;
}

/** Runs these instances' own creation-time provisioners. The real state changes only by untainting those that succeed. */
export async function reprovision(
  place: Workplace,
  addresses: readonly string[],
  state: State | undefined,
): Promise<void> {
  const wanted = new Set(addresses);
  const instances = state?.instances.filter(({ address }) => wanted.has(address)) ?? [];
  if (!state || instances.length === 0) return;
  declare(place);
  const { workdir } = place;
  const { workspace } = place.job.env;
  const twins = new Twins(readResources(workdir.settings.dir, workdir.settings.engine.kind), addresses);
  const generated = new Overlay();
  log.heading(`Running provisioners again on ${instances.length} instance${instances.length > 1 ? 's' : ''}`);

  let failure: unknown;
  await place.useCopyOf(withoutTaints(state.text));
  try {
    for (const [path, content] of twins.files()) generated.write(path, content);
    for (const wave of wavesOf(instances)) {
      await createTwins(
        place,
        twins,
        wave.map(({ address }) => twins.addressFor(address)),
      );
    }
  } catch (error) {
    failure = error;
  }
  const sound = new Set(
    (await workdir.pullState(workspace))?.instances.filter(({ tainted }) => !tainted).map(({ address }) => address),
  );
  const succeeded = instances.filter(({ address }) => sound.has(twins.addressFor(address)));
  generated.undo();

  await place.connect();
  for (const { address } of succeeded.filter(({ tainted }) => tainted)) {
    await workdir.run(workspace, ['untaint', workdir.lockFlag, ...workdir.earlyFlags, address]);
    log.line(`${address} is no longer tainted.`);
  }
  if (!failure) return;
  const rest = instances.filter((instance) => !succeeded.includes(instance)).map(({ address }) => `\n  ${address}`);
  const cause =
    failure instanceof EngineFailure && failure.message.endsWith('says why.')
      ? ''
      : `\n${twins.translate(messageOf(failure))}`;
  throw new Failure(
    `The provisioners of these instances failed, or did not run. Nothing was replaced.${rest.join('')}${cause}`,
  );
}

async function createTwins(place: Workplace, twins: Twins, targets: readonly string[]): Promise<void> {
  const { workdir } = place;
  const file = scratchPath('twins.plan');
  const flags = ['-refresh=false', `-out=${file}`, ...targets.map((address) => `-target=${address}`)];
  await workdir.run(place.job.env.workspace, ['plan', ...flags, ...workdir.variables.args]);

  const { changes } = effectsOf((await showPlan(place, file)).json);
  const others = changes.filter(({ address, action }) => action !== 'create' || !targets.includes(address));
  if (others.length > 0 || changes.length !== targets.length) {
    const pending = others.map(({ action, address }) => `\n  ${action} ${address}`).join('');
    throw new Failure(`The configuration no longer agrees with the state, so it needs an apply first.${pending}`);
  }
  await place.run(['apply', ...place.applyFlags, file], (line, stream) => {
    const translated = twins.translate(line);
    if (stream === 'stderr') return translated;
    // The rest of the output is about the twins and the copy of the state, which are none of the user's concern.
    if (translated === line || /: (Creating|Still creating)\.\.\./.test(stripVTControlCharacters(line))) {
      return undefined;
    }
    return translated.replace(/: Creation complete (after \w+).*?(?=\p{Cc}|$)/u, ': Provisioned $1');
  });
}
