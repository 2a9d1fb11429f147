import { statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { log } from '../../concourse/log.ts';
import { moduleCalls } from '../../config/modules.ts';
import { assertBundleFits, type BundleFacts, packBundle, roomBeside, tooLargeText } from '../../history/bundle.ts';
import { type Entry, listFiles, listText, type Selection, sizeOf, unreadableNames } from '../../inputs/files.ts';
import { isBesideModules } from '../../inputs/left-out.ts';
import { Overlay } from '../../inputs/overlay.ts';
import { inputOf, isInside } from '../../inputs/paths.ts';
import { effective, variablesToSave } from '../../inputs/saved-variables.ts';
import type { Env } from '../../model/engine.ts';
import type { PlanJson } from '../../model/plan-json.ts';
import type { PutSettings } from '../../options/put.ts';
import { parseJson } from '../../runtime/json.ts';
import { MIB } from '../../runtime/limits.ts';
import { secretsWithin } from '../../secrets/mask.ts';
import { secretsInPlan } from '../../secrets/sources.ts';
import type { Checkout } from '../prepare/checkout.ts';
import type { Inputs } from '../prepare/inputs.ts';
import { mountedSelection, placeRoot } from '../prepare/mounted-inputs.ts';
import { addNamedFiles } from './named-files.ts';

const WORTH_SPARING = 5 * MIB;

/** Refuses a `terraform_source` that is too large to store, before any time is spent on it. */
export function assertStorable(put: PutSettings, source: string): void {
  const scratch = new Overlay();
  assertBundleFits(listFiles(put.dir, mountedSelection(put, placeRoot(put.dir, source, scratch))));
  scratch.undo();
}

export interface Packing {
  readonly env: Env;
  readonly planFile: string | undefined;
  readonly json: Promise<PlanJson | undefined>;
  /** Files that are too large are a warning, and give no bundle. */
  readonly optional: boolean;
}

/** Packs the inputs as they are after planning, so that files made at plan time are included. Resolves to the bundle's file. */
export async function packInputs(
  checkout: Checkout,
  { env, planFile, json, optional }: Packing,
): Promise<string | undefined> {
  const { dir, configuration, provisioning, ephemeralFiles: ephemeral = [] } = checkout;
  const selection = withCalledModules(checkout);
  const entries = listFiles(dir, selection).filter(({ path }) => !ephemeral.includes(path));
  const sized = [...entries, ...(planFile ? [{ path: 'the plan itself', size: statSync(planFile).size }] : [])];
  const room = roomBeside(sized);
  if (optional && room < 0) {
    log.warn(`No inputs are saved, so a destroy will need terraform_source and the variables. ${tooLargeText(sized)}`);
    return undefined;
  }
  assertBundleFits(sized);
  suggestModules(checkout, selection, entries);
  const unreadable = unreadableNames(dir, entries);
  if (unreadable.length > 0)
    log.warn(`Not stored, because their names are not UTF-8: ${listText(unreadable)}. Rename what the apply needs.`);

  const given = configuration ? [...effective(configuration.variables, configuration.module).keys()] : [];
  const later = json.then(async (plan) => {
    const named = await addNamedFiles(checkout, { selection, entries, room, ephemeral }, plan);
    const variables = configuration ? variablesToSave(configuration.variables, configuration.module, plan) : [];
    const inVariables = secretsWithin(variables.map(({ form, text }) => (form === 'json' ? parseJson(text) : text)));
    const facts: BundleFacts = {
      root: configuration?.root,
      selection,
      surroundings: named.surroundings,
      variables,
      secrets: [...new Set([...inVariables, ...(plan && planFile ? secretsInPlan(plan) : [])])],
      provisioning,
      plugin_dir: configuration?.initFlags.pluginDir,
      engine_version: configuration?.engineVersion,
      unstored: {
        env: Object.keys(env).filter((name) => !name.startsWith('TF_VAR_')),
        ephemeral: given.filter((name) => configuration?.module.ephemeral.has(name)),
      },
    };
    return { entries: named.entries, facts };
  });
  // Waiting for both keeps a failure of `later` from going unhandled while tar is being loaded.
  return (await Promise.all([packBundle(dir, entries, planFile, later), later]))[0];
}

/** The directories of modules that lie in another input than the root module. */
export function modulesElsewhere(inputs: Inputs): string[] {
  return localModules(inputs).filter((path) => inputOf(path) !== inputOf(inputs.configuration?.root ?? ''));
}

/** The root module, and the modules that `init` found among the inputs. Downloaded ones lie within the root module. */
function localModules({ dir, configuration }: Inputs): string[] {
  if (!configuration) return [];
  const root = join(dir, configuration.root);
  const dirs = new Set(moduleCalls(root).map((call) => call.dir));
  const isLocal = (each: string): boolean => isInside(dir, each) && !isInside(join(root, '.terraform'), each);
  return [...dirs].filter(isLocal).map((each) => relative(dir, each));
}

function withCalledModules(inputs: Inputs): Selection {
  const { roots, modules } = inputs.selection;
  return {
    ...inputs.selection,
    roots: [...new Set([...roots, ...modulesElsewhere(inputs)])],
    modules: modules && [...new Set([...modules, ...localModules(inputs)])],
  };
}

function suggestModules(inputs: Inputs, selection: Selection, entries: readonly Entry[]): void {
  if (selection.modules || !inputs.configuration || sizeOf(entries) < WORTH_SPARING) return;
  const narrow = { ...selection, modules: [...localModules(inputs), ...selection.extras] };
  const spare = sizeOf(entries.filter((entry) => isBesideModules(narrow, entry)));
  if (spare < WORTH_SPARING) return;
  log.line(
    `The whole input "${inputOf(inputs.configuration.root)}" is stored, and ${Math.round(spare / MIB)} MiB of it lie outside ` +
      'the root module and the modules that it calls. To leave those out, set "bundle: modules".',
  );
}
