import type { ErrorObject, ValidateFunction } from 'ajv';
import { isLosslessNumber } from 'lossless-json';
import { ENGINE_VERSION } from '../model/constraint.ts';
import { asMap, dig, type Fields, filterMap, isMap, mapValues } from '../runtime/json.ts';
import { blankEntries } from './blanks.ts';
import { nearest } from './hints.ts';
import { overlong } from './lengths.ts';
import { MOST_PROBLEMS, nameOf, type Place, type Problem, refuse } from './problem.ts';
import { type GetOptions, type PutOptions, type SourceOptions, schemas } from './schema.ts';
import { DURATION, OUTPUT_REFERENCE } from './schema-parts.ts';
import { get, put, source } from './validators.ts';

export interface Options {
  source: SourceOptions;
  put: PutOptions;
  get: GetOptions;
}
const validators: Record<Place, ValidateFunction> = { source, put, get };
const PLACES: Record<Place, string> = { source: 'source', put: "a put's params", get: "a get's params" };
const TYPES: Record<string, string> = {
  array: 'a list',
  object: 'a map',
  string: 'a string',
  number: 'a number',
  integer: 'a whole number',
  boolean: 'true or false',
};
const PATTERNS: Record<string, string> = {
  [ENGINE_VERSION]: 'must be a version such as "1.9.8", a constraint such as "~> 1.9.0", or auto',
  [DURATION]: 'must be a duration, such as 90s, 5m, 1h30m or 7d',
  [OUTPUT_REFERENCE]: 'must name a get and one of its outputs, such as network/vpc_id',
};

const RETIRED: Record<string, string> = {
  storage:
    'is retired. Rename it to "migrated_from_storage" and add "backend_type" and "backend_config": the next put then moves the state into that backend.',
  output_module: 'has not worked since Terraform 0.12. Declare the outputs in the root module instead.',
};

/** Checks options against the schema. Messages name keys and choices, and never a value that could be a secret. */
export function validate<P extends Place>(place: P, given: unknown): Options[P] {
  const options = normalise(given ?? {});
  refuse(entryProblems(place, given, options));
  return options as Options[P];
}

/**
 * The faults of single options. `options` is `given` after `normalise`, which drops nulls and so shifts the indexes
 * of a list. Nulls in lists are therefore reported first, and alone.
 */
export function entryProblems(place: Place, given: unknown, options: unknown): Problem[] {
  const early = [...blankEntries(place, given), ...overlong(place, options)];
  if (early.length > 0) return early;
  const validator = validators[place];
  if (validator(options)) return [];
  const errors = (validator.errors ?? []).filter(({ keyword }) => keyword !== 'propertyNames');
  return errors.slice(0, MOST_PROBLEMS).map((error) => explain(place, error, options));
}

/** Drops nulls, which mean "absent", and turns long numbers into text. The values of variables are left as they are. */
export function normalise(value: unknown, key?: string): unknown {
  if (isLosslessNumber(value)) return value.toString();
  if (Array.isArray(value)) return value.filter((item) => item !== null).map((item) => normalise(item));
  if (!isMap(value)) return value;
  const present = filterMap(value, (_, item) => item !== null);
  return key === 'vars' ? present : mapValues(present, normalise);
}

/** Options that have not been validated, as a step would see them. */
export function optionsOf(given: unknown): Fields {
  return asMap(normalise(given));
}

function explain(place: Place, error: ErrorObject, options: unknown): Problem {
  const path = pointer(error.instancePath);
  const name = nameOf(place, path);
  const { keyword, params, propertyName } = error;
  if (propertyName !== undefined) {
    return {
      path,
      aboutKey: propertyName,
      message: `"${propertyName}" in ${name} is not a valid name for a variable.`,
    };
  }
  if (keyword !== 'additionalProperties') return { path, message: `${name} ${faultOf(error, dig(options, path))}.` };
  const key: string = params.additionalProperty;
  const known = dig(schemas[place], [...pointer(error.schemaPath).slice(0, -1), 'properties']) as object;
  const advice = (path.length === 0 && misplaced(key)) || `is unknown. ${nearest(key, Object.keys(known))}`;
  return {
    path: [...path, key],
    aboutKey: key,
    message: `The option "${key.slice(0, 100)}" in ${name} ${advice}`.trim(),
  };
}

function faultOf({ keyword, params, message }: ErrorObject, value: unknown): string | undefined {
  switch (keyword) {
    case 'enum': {
      const choices: string[] = params.allowedValues;
      const fault =
        typeof value === 'string'
          ? `cannot be "${value.slice(0, 100)}". ${nearest(value, choices)}`.trim()
          : 'must be a word.';
      return `${fault} The choices are ${choices.join(', ')}`;
    }
    case 'type':
      return `must be ${[params.type]
        .flat()
        .map((type: string) => TYPES[type])
        .join(' or ')}`;
    case 'required':
      return `needs "${params.missingProperty}"`;
    case 'minLength':
    case 'minItems':
      return 'must not be empty';
    case 'minProperties':
    case 'maxProperties':
      return 'must have exactly one of upload, run, script and local';
    default:
      return PATTERNS[params.pattern] ?? message;
  }
}

function misplaced(key: string): string | undefined {
  if (Object.hasOwn(RETIRED, key)) return RETIRED[key];
  const homes = (Object.keys(schemas) as Place[]).filter((place) => Object.hasOwn(schemas[place].properties, key));
  return homes.length > 0 ? `belongs in ${homes.map((place) => PLACES[place]).join(' or ')}.` : undefined;
}

function pointer(text: string): string[] {
  return text
    .split('/')
    .slice(1)
    .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
}
