import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { conceal, log } from '../../concourse/log.ts';
import { declaresResource } from '../../config/resources.ts';
import { needSupportedVersion } from '../../engine/find.ts';
import { BRIEF } from '../../engine/spawn.ts';
import type { Workplace } from '../../environment/working-directory.ts';
import { importBlocks, isImportedBy } from '../../inputs/imports.ts';
import { GENERATED } from '../../inputs/overlay.ts';
import { withoutKeys } from '../../model/address.ts';
import type { PlanJson } from '../../model/plan-json.ts';
import type { State } from '../../model/state.ts';
import type { Intent, Put } from '../../options/put.ts';
import { parseJson } from '../../runtime/json.ts';
import { scratchPath } from '../../runtime/scratch.ts';
import { markedSecrets, masker, variableSecrets } from '../../secrets/sources.ts';

const PROGRESS =
  /^(\S.*: (Refreshing state|Preparing import|Reading|Still \w+|Opening|Closing)\.\.\.|\S.*: (Read|Opening|Closing) complete|Waiting up to|Releasing state lock)/;

/** A plan as the engine left it. */
export interface Planned {
  readonly file: string;
  readonly output: string;
}

/** What `show` adds. */
export interface Analysis {
  readonly json: PlanJson;
  readonly jsonFile: string;
  /** The engine's own text, in colour, with what is sensitive masked. */
  readonly text: string;
}

export async function runPlan(
  place: Workplace,
  intent: Intent,
  scope: Put['scope'],
  state: State | undefined,
): Promise<Planned> {
  const { put, env } = place.job;
  if (intent === 'apply') writeImports(place, state);
  const file = scratchPath('plan');
  const args = [
    ...(intent === 'destroy' ? ['-destroy'] : []),
    ...(scope.refreshOnly ? ['-refresh-only'] : []),
    ...(put.action.kind === 'preview' ? ['-lock=false'] : []),
    ...scope.targets.map((address) => `-target=${address}`),
    ...scope.replace.map((address) => `-replace=${address}`),
  ];
  log.heading(`Planning ${intent === 'destroy' ? 'to destroy ' : ''}"${env.name}"`);
  const output = await place.run(
    ['plan', `-out=${file}`, ...args, ...place.workdir.variables.args],
    masker(state?.secrets ?? []),
  );
  return { file, output };
}

/** The text comes from `plan` itself, because each `show` starts every provider. */
export async function analyse(place: Workplace, { file, output }: Planned): Promise<Analysis> {
  const { json, jsonFile } = await showPlan(place, file);
  needSupportedVersion(place.workdir.settings.engine, json.terraform_version);
  const variables = variableSecrets(json, place.configuration.module);
  conceal(variables);
  const lines = output.split('\n').filter((line) => !PROGRESS.test(stripVTControlCharacters(line)));
  const first = lines.findIndex((line) => stripVTControlCharacters(line).trim() !== '');
  return {
    json,
    jsonFile,
    text: lines
      .slice(first)
      .map(masker([...variables, ...markedSecrets(json)]))
      .join('\n')
      .trimEnd(),
  };
}

export async function showPlan(
  { workdir, job }: Workplace,
  file: string,
): Promise<Pick<Analysis, 'json' | 'jsonFile'>> {
  const jsonFile = scratchPath('plan.json');
  await workdir.run(job.env.workspace, ['show', '-json', ...workdir.earlyFlags, file], { into: jsonFile, env: BRIEF });
  return { json: parseJson<PlanJson>(readFileSync(jsonFile, 'utf8')), jsonFile };
}

/** Import blocks make the import part of the plan. One for an address that is gone, or imported twice, would fail it. */
function writeImports({ configuration: { imports, module }, workdir, job }: Workplace, state: State | undefined): void {
  if (imports.size === 0) return;
  const { dir, engine } = workdir.settings;
  const present = new Set(state?.instances.map(({ address }) => address));
  const declares = declaresResource(dir, engine.kind);
  const due = [...imports].filter(([address]) => {
    if (present.has(address) || module.imports.some((to) => isImportedBy(to, address))) return false;
    if (!declares(withoutKeys(address))) {
      log.warn(`import_files: ${address} is not in the configuration, so it is not imported.`);
    }
    return declares(withoutKeys(address));
  });
  if (due.length > 0) job.overlay.write(join(dir, `${GENERATED}imports.tf`), importBlocks(due));
}
