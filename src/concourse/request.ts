import { realpathSync } from 'node:fs';
import { envName } from '../model/env-name.ts';
import { isId, type Metadata, type Version } from '../model/version.ts';
import { Failure } from '../runtime/failure.ts';
import { expectGarbage } from '../runtime/heap.ts';
import { assertJsonWithinLimits, isMap, jsonIn, mapValues } from '../runtime/json.ts';
import { LIMITS, overLimit } from '../runtime/limits.ts';

export interface Request {
  readonly source?: unknown;
  readonly params?: unknown;
  readonly version?: unknown;
}

export interface Response {
  readonly version: Version;
  readonly metadata: Metadata;
}

export async function readRequest(): Promise<Request> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin) {
    size += chunk.length;
    if (size > LIMITS.bytes) throw overLimit('The request', LIMITS.bytes, 'MiB', 'Move large values to var_files.');
    chunks.push(chunk);
  }
  expectGarbage(size);
  const text = new TextDecoder().decode(Buffer.concat(chunks));
  assertJsonWithinLimits(text, 'The request');
  // The parser's own message would quote the request, which holds secrets.
  const request = jsonIn(text);
  if (request === undefined) throw new Failure('The request on standard input is not valid JSON.');
  if (!isMap(request)) throw new Failure('The request on standard input must be a JSON object with "source".');
  return request;
}

/** The directory that `in` and `out` are given. */
export function stepDirectory(given: string | undefined): string {
  try {
    if (given) return realpathSync(given);
  } catch {
    throw new Failure(`The directory "${given}" does not exist.`);
  }
  throw new Failure('The first argument must be the directory of this step.');
}

/** Checks the environment's name, which becomes part of a key. The version is not changed, because a get must return it. */
export function readVersion(given: unknown): Version | undefined {
  if (given === undefined || given === null) return undefined;
  if (!isMap(given) || !Object.values(given).every((value) => ['string', 'number'].includes(typeof value))) {
    throw new Failure('The version must be a map of strings.');
  }
  const version = mapValues(given, String);
  if (version.env_name) envName(version.env_name);
  return Object.keys(version).length > 0 ? version : undefined;
}

/** The id of the run that a version names, if it names one. */
export function idOf(version: Version): string | undefined {
  const id = version.plan_id ?? version.run_id;
  if (id === undefined || isId(id)) return id;
  throw new Failure(`${JSON.stringify(id.slice(0, 80))} is not the id of a run. Ids read like 20261225-104405-3kf9x2.`);
}
