import { fromOlder } from '../../legacy/older-options.ts';
import { blankOptions } from '../../options/blanks.ts';
import type { Place, Problem } from '../../options/problem.ts';
import { putProblems } from '../../options/put-problems.ts';
import type { PutOptions, SourceOptions } from '../../options/schema.ts';
import { sourceProblems } from '../../options/source.ts';
import { entryProblems, normalise } from '../../options/validate.ts';
import { Failure } from '../../runtime/failure.ts';
import { dig } from '../../runtime/json.ts';
import { counted } from '../../runtime/text.ts';
import { type LintMessage, type Path, type Pipeline, type Resource, readPipeline, type Step } from '../pipeline.ts';
import { hasVariable } from '../variables.ts';
import { gateWarnings } from './gates.ts';
import { mountWarnings } from './mounts.ts';
import { passedWarnings } from './passed.ts';
import { wiringWarnings } from './wiring.ts';

export async function lint(
  file: string,
  flags: { readonly type?: string; readonly strict?: boolean },
): Promise<string> {
  const pipeline = readPipeline(file);
  const { resources, steps, errors, warnings } = examine(pipeline, flags.type);

  const located =
    (level: string) =>
    ({ path, message }: LintMessage) => ({
      line: pipeline.lineAt(path),
      text: `${level}: ${message}`,
    });
  const lines = [...errors.map(located('error')), ...warnings.map(located('warning'))].sort((a, b) => a.line - b.line);
  // A fault in an anchor is found once for each alias of it.
  for (const text of new Set(lines.map(({ line, text }) => `${file}:${line}: ${text}\n`))) {
    process.stdout.write(text);
  }
  const verdict = `${file}: ${counted(errors.length, 'error')} and ${counted(warnings.length, 'warning')} in ${counted(resources.length, 'resource')} and ${counted(steps.length, 'step')}.`;
  if (errors.length > 0 || (flags.strict && warnings.length > 0)) throw new Failure(verdict);
  return verdict;
}

/** The resources of this type, the steps that use them, and what is wrong with those. */
export function examine(
  pipeline: Pipeline,
  type?: string,
): { resources: Resource[]; steps: Step[]; errors: LintMessage[]; warnings: LintMessage[] } {
  const resources = ownResources(pipeline, type);
  const byName = new Map(resources.map((resource) => [resource.name, resource]));
  const steps = pipeline.steps.filter(({ resource }) => byName.has(resource));
  const judged = [
    ...resources.map(({ source, path }) => judge('source', source, [...path, 'source'])),
    ...steps.flatMap(({ kind, fields, path, resource }) => {
      const own = byName.get(resource);
      const params = judge(kind, fields.params, [...path, 'params'], own);
      return kind === 'put' ? [params, judge('get', fields.get_params, [...path, 'get_params'], own)] : [params];
    }),
  ];
  const errors = judged.flatMap((each) => each.errors);
  const warnings = [
    ...judged.flatMap((each) => each.warnings),
    ...[wiringWarnings, mountWarnings, passedWarnings, gateWarnings].flatMap((find) => find(byName, steps)),
  ];
  return { resources, steps, errors, warnings };
}

/** A type counts as ours by the name of its image, which also finds the older resource's, or by being called `terraform`. */
export function ownResources({ file, types, resources }: Pipeline, named: string | undefined): Resource[] {
  const recognised = types.filter(({ source }) => /terraform-resource/.test(String(dig(source, ['repository']))));
  const names = named ? [named] : ['terraform', ...recognised.map(({ name }) => name)];
  const own = resources.filter(({ type }) => names.includes(type));
  if (own.length === 0) {
    throw new Failure(`${file} has no resource of the type ${names.join(' or ')}. Name the type with --type.`);
  }
  return own;
}

/** The errors and warnings that a running step would give for these options, except those that depend on a `((variable))`. */
function judge(
  place: Place,
  written: unknown,
  base: Path,
  resource?: Resource,
): { errors: LintMessage[]; warnings: LintMessage[] } {
  const { options: given, warnings } = fromOlder(place, written, resource?.source);
  const options = normalise(given ?? {});
  const found = entryProblems(place, given, options);
  const together = {
    source: () => sourceProblems(options as SourceOptions),
    put: () => putProblems(options as PutOptions),
    get: () => [],
  };
  const combined = found.length === 0 ? together[place]() : [];
  const isOpen = ({ path, aboutKey }: Problem): boolean => hasVariable(aboutKey ?? dig(options, path));
  const located = ({ path, message }: Problem): LintMessage => ({ path: [...base, ...path], message });
  const errors = [...found.filter((problem) => !isOpen(problem)), ...combined].map(located);
  const blanks = place === 'put' && resource && found.every(isOpen) ? blanksIn(given, base, resource) : [];
  return { errors: [...errors, ...blanks], warnings: warnings.map(located) };
}

function blanksIn(params: unknown, base: Path, { source, sourceHidden, path: home }: Resource): LintMessage[] {
  if (hasVariable(dig(params, ['action']))) return [];
  const shared = normalise(source ?? {}) as SourceOptions;
  const own = normalise(params ?? {}) as PutOptions;
  const open = sourceHidden || [source, params].some((given) => hasVariable(dig(given, ['guard'])));
  return blankOptions({ source, params }, shared, own)
    .filter(({ path }) => !(open && path[1] === 'guard'))
    .map(({ path: [level, ...path], message }) => ({
      path: [...(level === 'source' ? [...home, 'source'] : base), ...path],
      message,
    }));
}
