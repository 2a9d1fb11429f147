// Engine versions and constraints, by the rules of Terraform's `required_version`. npm's rules differ: there `~> 1.9`
// stops before 1.10, and there are no commas and no `!=`.

const LABELS = String.raw`[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*`;
const VERSION = String.raw`v?(\d+(?:\.\d+){0,2})(?:-(${LABELS}))?`;
const TERM = String.raw`\s*(?:(=|!=|>=|<=|>|<|~>)\s*)?${VERSION}\s*`;

/** What `engine_version` may hold. */
export const ENGINE_VERSION = `^(?:auto|${TERM}(?:,${TERM})*)$`;

interface Version {
  /** As many as were written. */
  readonly numbers: readonly number[];
  readonly prerelease: string | undefined;
}

interface Term extends Version {
  readonly operator: string;
}

export type Constraint = readonly Term[];

export function parseConstraint(text: string): Constraint | undefined {
  const terms = text.split(',').map((term) => {
    const [, operator = '=', numbers, prerelease] = new RegExp(`^${TERM}$`).exec(term) ?? [];
    return numbers === undefined ? undefined : { operator, numbers: numbers.split('.').map(Number), prerelease };
  });
  return terms.every((term) => term !== undefined) ? terms : undefined;
}

/** The one version that a constraint allows, if it names one. */
export function exactVersion(constraint: Constraint): string | undefined {
  const exact = constraint.find(({ operator }) => operator === '=');
  if (!exact) return undefined;
  const text = [0, 1, 2].map((at) => exact.numbers[at] ?? 0).join('.');
  return newestFitting([exact.prerelease ? `${text}-${exact.prerelease}` : text], constraint);
}

/** A prerelease is chosen only by its exact name. */
export function newestFitting(versions: readonly string[], constraint: Constraint): string | undefined {
  const exact = constraint.some(({ operator }) => operator === '=');
  const fitting = versions.flatMap((text) => {
    const [, numbers, prerelease] = new RegExp(`^${VERSION}$`).exec(text) ?? [];
    if (numbers === undefined || (prerelease && !exact)) return [];
    const version = { text, numbers: numbers.split('.').map(Number), prerelease };
    return constraint.every((term) => holds(term, version)) ? [version] : [];
  });
  return fitting.sort((a, b) => compare(b, a))[0]?.text;
}

/** The lowest version from `floor` on that a constraint allows. It is a bound of the constraint, or the patch after one. */
export function oldestFitting(constraint: Constraint, floor: string): string | undefined {
  const bounded = [...constraint, ...(parseConstraint(`>= ${floor}`) ?? [])];
  return bounded
    .flatMap(({ numbers: [major = 0, minor = 0, patch = 0] }) =>
      [patch, patch + 1].map((last): Version => ({ numbers: [major, minor, last], prerelease: undefined })),
    )
    .filter((version) => bounded.every((term) => holds(term, version)))
    .sort(compare)[0]
    ?.numbers.join('.');
}

function holds(term: Term, version: Version): boolean {
  const order = compare(version, term);
  if (term.operator === '=') return order === 0;
  if (term.operator === '!=') return order !== 0;
  // A range holds a prerelease only if it names a prerelease of the same version.
  if (version.prerelease && !(term.prerelease && compareNumbers(version, term) === 0)) return false;
  if (term.operator !== '~>') {
    return order === 0 ? term.operator.endsWith('=') : term.operator.startsWith(order > 0 ? '>' : '<');
  }
  if (term.prerelease && !version.prerelease) return false;
  // Only the last number that was written may rise.
  return order >= 0 && term.numbers.slice(0, -1).every((number, at) => number === version.numbers[at]);
}

function compareNumbers(a: Version, b: Version): number {
  return [0, 1, 2].map((at) => (a.numbers[at] ?? 0) - (b.numbers[at] ?? 0)).find(Boolean) ?? 0;
}

function compare(a: Version, b: Version): number {
  const order = compareNumbers(a, b);
  if (order !== 0 || a.prerelease === b.prerelease) return order;
  if (!a.prerelease || !b.prerelease) return a.prerelease ? -1 : 1;
  return a.prerelease < b.prerelease ? -1 : 1;
}
