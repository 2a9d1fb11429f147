// Makes a plan's bundle the environment's saved inputs. Without `encryption_key`, those hold no secret that the state lacks.
import { readdirSync } from 'node:fs';
import { log, orWarn } from '../concourse/log.ts';
import { defaultValues } from '../config/root-module.ts';
import { type Bundle, type BundleFacts, packBundle, unpackBundle } from '../history/bundle.ts';
import type { InputsRef } from '../history/formats/current.ts';
import { findRun } from '../history/journal.ts';
import { replaceInputs } from '../history/transitions.ts';
import { secretsAmong, withoutSecrets } from '../inputs/saved-variables.ts';
import { removeSecrets, variablesFilesAmong } from '../inputs/secret-assignments.ts';
import { listInputs } from '../inputs/unstored.ts';
import type { State } from '../model/state.ts';
import { newId } from '../model/version.ts';
import { heldBy, type IsHeld, valuesInState } from '../secrets/held.ts';
import type { NewPlan } from './plan/plan.ts';
import { type Prepared, readState, requireWorkdir } from './prepare/prepare.ts';
import type { PreparedStored } from './prepare/prepare-stored.ts';

/** Inputs that are stored before the apply begins, so that even a killed put leaves what a destroy needs. */
export interface SavedInputs {
  readonly ref: InputsRef;
  /** For after the apply, whether or not it succeeded. It may have put secrets into the state, or taken some out. */
  settle(): Promise<void>;
}

/** For a plan that this put has made and will apply. Gives nothing if its files were too large to pack. */
export async function saveNewInputs({ bundle }: NewPlan, prepared: Prepared): Promise<SavedInputs | undefined> {
  if (!bundle) return undefined;
  const { history } = prepared.environment;
  const id = newId();
  if (bundle.holdsSecrets && !history.encrypts) {
    return saveWithoutSecrets(() => unpackBundle(bundle.file, { id, digest: '' }), { id, run: id }, prepared);
  }
  return whole({
    id,
    digest: await history.save({ id, kind: 'bundle' }, bundle.file),
    has_secrets: bundle.holdsSecrets,
  });
}

/** For a stored plan that is about to be applied. */
export async function saveInputsOfPlan(prepared: PreparedStored): Promise<SavedInputs | undefined> {
  const { bundle, report, journal, environment, inputs } = prepared;
  const { action, scope } = report.summary;
  if (scope?.refresh_only) return undefined;
  if (!inputs.configuration || action === 'provision' || (action === 'destroy' && journal.inputs)) return undefined;
  if (environment.history.encrypts || findRun(journal, report.id)?.clear_secrets === false) {
    return whole({ ...bundle.stored, has_secrets: knowsSecrets(bundle.manifest) });
  }
  return saveWithoutSecrets(bundle.unpackAgain, { id: newId(), run: report.id }, prepared);
}

function knowsSecrets({ variables, earlier_secrets: earlier = [] }: BundleFacts): boolean {
  return secretsAmong(variables).length + earlier.length > 0;
}

function whole(ref: InputsRef): SavedInputs {
  return { ref, settle: async () => {} };
}

async function saveWithoutSecrets(
  unpack: () => Promise<Bundle>,
  { id, run }: { id: string; run: string },
  prepared: Prepared,
): Promise<SavedInputs> {
  const { history } = prepared.environment;
  const { dir, engine } = requireWorkdir(prepared);
  // A default is stored with the configuration in any case.
  const defaults = defaultValues(dir, engine).map(({ text }) => text);
  const heldIn = (state: State | undefined): IsHeld => heldBy([valuesInState(state?.text), defaults]);
  const save = async (id: string, isHeld: IsHeld): Promise<{ ref: InputsRef; unsaved: readonly string[] }> => {
    const { file, facts } = await repack(await unpack(), isHeld, prepared);
    const digest = await history.save({ id, kind: 'bundle' }, file);
    return { ref: { id, run, digest, has_secrets: knowsSecrets(facts) }, unsaved: facts.unstored.secret ?? [] };
  };

  const heldBefore = heldIn(prepared.state);
  const asked = new Set<string>();
  const first = await save(id, (secret) => {
    asked.add(secret);
    return heldBefore(secret);
  });
  const settle = async (): Promise<void> => {
    const { inputs, runs } = await history.current();
    // The engine may have refused the plan, or `delete_on_failure` may have destroyed the environment.
    if (inputs?.id !== id && !runs.some((each) => each.inputs?.id === id)) return;
    const heldNow = heldIn(await readState(prepared));
    const last = [...asked].some((secret) => heldNow(secret) !== heldBefore(secret))
      ? await save(newId(), heldNow)
      : first;
    if (last !== first) await history.update(replaceInputs(id, last.ref));
    if (last.unsaved.length === 0) return;
    log.line(
      `Not saved, because they hold a secret that the state does not: ${last.unsaved.join(', ')}. A later destroy, ` +
        'preview or provision must be given them, in source or params. To save them, set source.encryption_key.',
    );
  };
  return { ref: first.ref, settle: () => orWarn('Could not fit the saved inputs to the new state', settle) };
}

/** Leaves out the engine's plan and the tasks too. Both can hold secrets, and saved inputs use neither. */
async function repack(
  { dir, manifest }: Bundle,
  isHeld: IsHeld,
  { inputs: { configuration } }: Prepared,
): Promise<{ file: string; facts: BundleFacts }> {
  const { format: _format, links: _links, ...facts } = manifest;
  const entries = listInputs(dir, readdirSync(dir));
  const paths = entries.map(({ path }) => path);
  for (const path of variablesFilesAmong(paths, manifest.variables_files ?? [])) {
    if (configuration) removeSecrets(dir, path, configuration.module, isHeld);
  }
  const { variables, unsaved } = withoutSecrets(manifest.variables, isHeld);
  const lasting = {
    ...facts,
    variables,
    secrets: manifest.secrets.filter(isHeld),
    earlier_secrets: manifest.earlier_secrets?.filter(isHeld),
    provisioning: { ...manifest.provisioning, tasks: [] },
    unstored: { ...manifest.unstored, secret: unsaved },
  };
  return {
    file: await packBundle(dir, entries, undefined, Promise.resolve({ entries: [], facts: lasting })),
    facts: lasting,
  };
}
