import { isAlias, isScalar, isSeq, isMap as isYamlMap, type Node } from 'yaml';
import { readText } from '../inputs/documents.ts';
import { contentOf, readYaml } from '../inputs/yaml.ts';
import { nearest } from '../options/validate.ts';
import { Failure } from '../runtime/failure.ts';
import { dig, isMap } from '../runtime/json.ts';

/** Keys and indexes from the top of the file. */
export type Path = readonly string[];
type Fields = Record<string, unknown>;

export interface Resource {
  readonly name: string;
  readonly type: unknown;
  /** With the `defaults` of its type. */
  readonly source: unknown;
  readonly path: Path;
}

export interface Step {
  readonly kind: 'get' | 'put';
  /** What later steps call its directory. */
  readonly name: string;
  readonly resource: string;
  readonly job: string;
  readonly fields: Fields;
  readonly params: Fields;
  readonly path: Path;
}

export interface Pipeline {
  readonly file: string;
  readonly types: readonly Fields[];
  readonly resources: readonly Resource[];
  readonly steps: readonly Step[];
  /** The line of whatever is at the path, or of the nearest thing that holds it. */
  lineAt(path: Path): number;
}

const NESTING = [
  'plan',
  'do',
  'try',
  'in_parallel',
  'steps',
  'aggregate',
  'on_success',
  'on_failure',
  'on_error',
  'on_abort',
  'ensure',
];

export function readPipeline(file: string): Pipeline {
  const { document, lineOf } = readYaml(readText(process.cwd(), file, 'The pipeline'), file);
  const whole = contentOf(document, file);
  const listed = (key: string): Fields[] => [dig(whole, [key]) ?? []].flat().map((item) => (isMap(item) ? item : {}));
  const types = listed('resource_types');
  const resources = listed('resources').map(({ name, type, source }, index): Resource => {
    const defaults = types.find((each) => each.name === type)?.defaults;
    const merged = isMap(defaults) && (isMap(source) || !source) ? { ...defaults, ...(source ?? {}) } : source;
    return { name: String(name), type, source: merged, path: ['resources', String(index)] };
  });

  /** Follows aliases and merge keys, to where the text really stands. */
  const child = (parent: unknown, key: string): { at: unknown; node: unknown } | undefined => {
    const node = isAlias(parent) ? parent.resolve(document) : parent;
    if (isSeq(node)) return { at: node.items[Number(key)], node: node.items[Number(key)] };
    if (!isYamlMap(node)) return undefined;
    const named = (wanted: string) => node.items.findLast((pair) => isScalar(pair.key) && pair.key.source === wanted);
    const [own, merged] = [named(key), named('<<')?.value];
    if (own) return { at: own.key, node: own.value };
    return (isSeq(merged) ? merged.items : [merged]).map((base) => child(base, key)).find(Boolean);
  };
  const lineAt = (path: Path): number => {
    let place: { at: unknown; node: unknown } = { at: document.contents, node: document.contents };
    for (const key of path) {
      const inner = child(place.node, key);
      if (!inner?.at) break;
      place = inner;
    }
    return lineOf((place.at as Node | null)?.range?.[0] ?? 0);
  };
  const steps = listed('jobs').flatMap((job, index) => stepsIn(job, ['jobs', String(index)], String(job.name)));
  return { file, types, resources, steps, lineAt };
}

export function findResource({ file, resources }: Pipeline, name: string): Resource {
  const found = resources.find((resource) => resource.name === name);
  if (found) return found;
  const names = resources.map((each) => each.name);
  throw new Failure(`${file} has no resource "${name}". ${nearest(name, names)}`.trim());
}

function stepsIn(value: unknown, path: Path, job: string): Step[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => stepsIn(item, [...path, String(index)], job));
  if (!isMap(value)) return [];
  const own = (['get', 'put'] as const)
    .filter((kind) => value[kind] !== undefined)
    .map((kind): Step => {
      const [name, params] = [String(value[kind]), isMap(value.params) ? value.params : {}];
      return { kind, name, resource: String(value.resource ?? name), job, fields: value, params, path };
    });
  return [...own, ...NESTING.flatMap((key) => stepsIn(value[key], [...path, key], job))];
}
