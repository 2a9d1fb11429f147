// Which inputs a destroy or a provision works with. `mounted` are those of the put's own `terraform_source`, if any.
import type { Environment } from '../../environment/environment.ts';
import type { Overlay } from '../../inputs/overlay.ts';
import { isMounted } from '../../inputs/paths.ts';
import { ifReadable } from '../../model/state.ts';
import type { PutSettings } from '../../options/put.ts';
import { taskFiles } from '../../provision/tasks/resolve.ts';
import type { Inputs } from './inputs.ts';
import { taskInputs } from './mounted-inputs.ts';
import { savedInputs, withSavedVariables } from './stored-inputs.ts';

export async function inputsToDestroy(
  mounted: Inputs | undefined,
  put: PutSettings,
  environment: Environment,
  overlay: Overlay,
): Promise<Inputs> {
  return mounted ? withSavedVariables(mounted, environment) : savedInputs(put, environment, overlay, 'destroy');
}

/** Tasks need no configuration if their files are mounted, and if we can read the state's outputs without the engine. */
export async function inputsToProvision(
  mounted: Inputs | undefined,
  put: PutSettings,
  environment: Environment,
  overlay: Overlay,
): Promise<Inputs> {
  if (mounted) return mounted;
  const { reprovision, tasks } = put.provisioning;
  const selfContained = reprovision.length === 0 && taskFiles(tasks).every(({ path }) => isMounted(put.dir, path));
  if (selfContained && (await ifReadable(environment.state().then(() => true)))) return taskInputs(put, overlay);
  return savedInputs(put, environment, overlay, reprovision.length > 0 ? 'provision' : undefined);
}
