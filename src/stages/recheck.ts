import { readFileSync } from 'node:fs';
import { log } from '../concourse/log.ts';
import type { Replanned } from '../gates/recheck.ts';
import { evaluateRecheck } from '../gates/verdict.ts';
import type { Cleared } from '../model/plan.ts';
import type { PlanJson } from '../model/plan-json.ts';
import { parseJson } from '../runtime/json.ts';
import { clearedBy } from './gate.ts';
import { trialPlan } from './plan/engine-plan.ts';
import type { PreparedStored } from './prepare/prepare-stored.ts';
import { restoreFiles } from './prepare/restore-files.ts';

/** The last gate of a stored plan. With `guard.recheck`, it plans again and refuses if anything has changed. */
export async function recheck(judged: Cleared, prepared: PreparedStored): Promise<Cleared> {
  const replanned = prepared.put.guard.recheck && judged.json ? await replan(await judged.json(), prepared) : undefined;
  return clearedBy(evaluateRecheck(judged, prepared.bundle.planFile, replanned));
}

/** Plans from the stored files, with the scope and the imports that the reviewed plan had. */
async function replan(jsonFile: string, prepared: PreparedStored): Promise<Replanned> {
  const { put, inputs, bundle, report } = prepared;
  const { action, scope } = report.summary;
  const reviewed = parseJson<PlanJson>(readFileSync(jsonFile, 'utf8'));
  const imports = new Map(
    reviewed.resource_changes?.flatMap(({ address, change }) =>
      change.importing?.id ? [[address, change.importing.id]] : [],
    ),
  );
  const configuration = inputs.configuration && { ...inputs.configuration, imports };
  log.heading('Planning again, to see whether the reviewed plan still fits');
  const { json: fresh } = await trialPlan(
    { ...prepared, inputs: { ...inputs, configuration } },
    {
      destroy: action === 'destroy',
      targets: scope?.targets,
      exclude: scope?.exclude,
      replace: scope?.replace,
      refreshOnly: scope?.refresh_only,
    },
  );
  // Planning can write files, as `archive_file` does. The apply must have those of the reviewed plan, and no others.
  await restoreFiles(await bundle.unpackAgain(), put, { neededFor: 'apply', keep: [] });
  return { reviewed, fresh };
}
