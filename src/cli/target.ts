import { resolve } from 'node:path';
import { openBackend } from '../backends/backend.ts';
import { Environment } from '../environment/environment.ts';
import type { Run } from '../history/formats/current.ts';
import { withOlderOptions } from '../legacy/older-options.ts';
import type { Commit } from '../model/review.ts';
import type { Version } from '../model/version.ts';
import { resolveSource } from '../options/source.ts';
import { Failure } from '../runtime/failure.ts';
import { asMap, type Fields, isMap } from '../runtime/json.ts';
import { findResource, type Pipeline, readPipeline } from './pipeline.ts';
import { type Reading, sourceToRead } from './store-source.ts';
import { type Fill, readVariableFlags, type VariableFlags } from './variables.ts';

export interface TargetFlags extends VariableFlags {
  readonly env?: string;
  readonly enginePath?: string;
  readonly tools?: string;
}

/** One environment of one resource in a pipeline. */
export interface Target {
  readonly pipeline: Pipeline;
  /** As it goes into a request. */
  readonly source: Fields;
  readonly envName: string;
  readonly runs: readonly Run[];
  /** The commit of the last apply. */
  readonly running: Commit | undefined;
  readonly fill: Fill;
}

/** With `reading`, the source keeps only the options that such reading needs. Without, it keeps all, as a put needs. */
export async function openTarget(
  file: string,
  resource: string,
  flags: TargetFlags,
  reading?: Reading,
): Promise<Target> {
  const pipeline = readPipeline(file);
  const fill = await readVariableFlags(flags);
  const withFlags = (options: unknown): Fields => ({
    ...asMap(options),
    ...(flags.env !== undefined && { env_name: flags.env, env_pattern: null }),
    ...(flags.enginePath && { engine_path: resolve(flags.enginePath), engine_version: null }),
    // The directory that the pipeline names exists on its workers, and not on this machine.
    tools: flags.tools ? resolve(flags.tools) : null,
  });
  const written = findResource(pipeline, resource).source;
  // Apply the flags first, so that a ((variable)) in an option that they replace needs no value.
  const given = withFlags(isMap(written) ? written : fill(written));
  const filled = isMap(written) ? (reading ? sourceToRead(given, fill, reading) : fill(given)) : given;
  const source = asMap(withOlderOptions({ source: filled }).source);
  const settings = resolveSource(source);
  if (!settings.envName) {
    throw new Failure(`The source of "${resource}" has no env_name. Name the environment with --env.`);
  }
  const journal = await new Environment(await openBackend(settings), settings.envName, settings).history.read();
  return {
    pipeline,
    source,
    envName: settings.envName,
    runs: journal.runs,
    running: journal.applied?.source,
    fill,
  };
}

/** Without `id`, the newest plan. */
export function findPlan({ runs, envName }: Target, id: string | undefined): Run & { version: Version } {
  const run = runs.findLast((each) =>
    id ? each.id === id && ['plan', 'preview'].includes(each.kind) : each.kind === 'plan',
  );
  if (run?.version) return { ...run, version: run.version };
  throw new Failure(
    `"${envName}" has no stored plan${id ? ` ${id}` : ''}. "concourse-terraform history" lists its runs.`,
  );
}
