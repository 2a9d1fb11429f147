import { setTimeout } from 'node:timers/promises';
import pMap from 'p-map';
import { findEnvironments, openSource } from '../../actions/shared/environments.ts';
import type { Backend } from '../../backends/backend.ts';
import { Environment } from '../../environment/environment.ts';
import { listText } from '../../inputs/files.ts';
import { withOlderOptions } from '../../legacy/older-options.ts';
import { envName } from '../../model/env-name.ts';
import { ifReadable, isEmpty } from '../../model/state.ts';
import { resolveSource, type Source } from '../../options/source.ts';
import { formatDuration } from '../../runtime/duration.ts';
import { Failure, messageOf } from '../../runtime/failure.ts';
import { asMap, dig, isMap } from '../../runtime/json.ts';
import { oneLine } from '../../runtime/text.ts';
import { secrets } from '../../secrets/step.ts';
import { roundsOf } from '../across.ts';
import { ownResources } from '../lint/lint.ts';
import { type Pipeline, putsOn, type Resource, readPipeline, type Step } from '../pipeline.ts';
import { sourceToRead } from '../store-source.ts';
import { type Fill, filledIfKnown, readVariableFlags, type VariableFlags } from '../variables.ts';
import { environmentStatus } from './environment.ts';
import { type Row, statusTable } from './table.ts';

interface Flags extends VariableFlags {
  readonly json?: boolean;
  readonly type?: string;
}

const RESOURCES_AT_ONCE = 16;
/** A server that never answers must not keep the other rows from being printed. */
const PATIENCE_MS = 60_000;
const NOTHING = { applied: null, pending: null, drift: null };

/** Prints a row for each environment of each resource, and fails afterwards if any could not be read. */
export async function status(file: string, flags: Flags): Promise<undefined> {
  const pipeline = readPipeline(file);
  const fill = await readVariableFlags(flags);
  const read = (resource: Resource): Promise<Row[]> =>
    rowsOf(resource, pipeline, fill).catch((error) => {
      const name = dig(resource.source, ['env_name']);
      return [failedRow(resource, name === undefined ? null : String(filledIfKnown(name, fill) ?? name), error)];
    });
  const rows = (await pMap(ownResources(pipeline, flags.type), read, { concurrency: RESOURCES_AT_ONCE })).flat();
  process.stdout.write(`${flags.json ? JSON.stringify(rows, null, 2) : statusTable(rows)}\n`);

  const failed = [...new Set(rows.flatMap(({ resource, error }) => (error ? [resource] : [])))];
  if (failed.length > 0) throw new Failure(`Could not read ${listText(failed)}.`);
  return undefined;
}

async function rowsOf(resource: Resource, pipeline: Pipeline, fill: Fill): Promise<Row[]> {
  const given = sourceToRead(resource.source, fill, 'plans');
  const pattern = fill(dig(resource.source, ['env_pattern']));
  const source = resolveSource(
    withOlderOptions({ source: isMap(given) && pattern ? { ...given, env_pattern: pattern } : given }).source,
  );
  const backend = await inTime(openSource(source));
  const names = await inTime(environmentsOf(putsOn(resource.name, pipeline.steps), fill, source, backend));
  if (names.length === 0) return [{ resource: resource.name, env_name: null, ...NOTHING }];
  const read = (name: string): Promise<Row> =>
    inTime(environmentStatus(new Environment(backend, name, source))).then(
      (found) => ({ resource: resource.name, env_name: name, ...found }),
      (error) => failedRow(resource, name, error),
    );
  return pMap(names, read, { concurrency: backend.concurrency });
}

/** The environments that the source and the puts name. If some name is known only during a build, all in the backend. */
async function environmentsOf(puts: readonly Step[], fill: Fill, source: Source, backend: Backend): Promise<string[]> {
  const params = puts.flatMap(roundsOf).map((fields) => asMap(fields.params));
  const written = params.flatMap(({ env_name }) => env_name ?? []).map((value) => filledIfKnown(value, fill));
  const named = [
    source.envName ?? [],
    written.flatMap((value) => (value === undefined ? [] : envName(String(value)))),
  ].flat();
  const isOpen =
    named.length === 0 ||
    written.includes(undefined) ||
    params.some((each) => each.env_name_file || each.generate_random_name);
  const glob = source.envPattern ?? (isOpen ? '*' : undefined);
  const found = glob ? await findEnvironments(backend, source, glob) : [];
  // Every backend lists a workspace "default", whether or not anybody uses it.
  const unused = found.includes('default') && (await isUnused(new Environment(backend, 'default', source)));
  return [...new Set([...named, ...found.filter((each) => each !== 'default' || !unused)])].sort();
}

async function isUnused(environment: Environment): Promise<boolean> {
  const [{ runs }, head] = await Promise.all([environment.history.read(), ifReadable(environment.head())]);
  return runs.length === 0 && isEmpty(head);
}

function inTime<T>(work: Promise<T>): Promise<T> {
  const late = setTimeout(PATIENCE_MS).then(() => {
    throw new Failure(`The backend did not answer within ${formatDuration(PATIENCE_MS)}.`);
  });
  return Promise.race([work, late]);
}

function failedRow({ name }: Resource, env: string | null, error: unknown): Row {
  return { resource: name, env_name: env, ...NOTHING, error: oneLine(secrets.mask(messageOf(error))) };
}
