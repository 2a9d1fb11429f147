// Conftest reports only messages, and only those of rules named like `deny` or `deny_x`. It passes over `deny if …`
// and `violations contains …` in silence. So it is asked again, for the value of every rule with such a name.

import { asText, type Fields, isMap } from '../runtime/json.ts';
import { secrets } from '../secrets/step.ts';
import { type ConftestSettings, evaluate, type PackageResult, referenceTo, wordsIn } from './policy-conftest.ts';

export interface RuleValue {
  readonly result: PackageResult;
  readonly name: string;
  readonly value: unknown;
}

const LONGEST_VALUE = 1000;

export function severityOf(name: string): 'refuse' | 'warn' | undefined {
  if (name.startsWith('deny') || name.startsWith('violation')) return 'refuse';
  return name.startsWith('warn') ? 'warn' : undefined;
}

/** Each `deny*`, `violation*` and `warn*` that has a value, in every package. */
export async function ruleValues(conftest: ConftestSettings, results: readonly PackageResult[]): Promise<RuleValue[]> {
  // Asking by name leaves alone the helpers and tests that no rule uses. A word that names no rule has no value.
  const names = JSON.stringify([...wordsIn(conftest.files)].filter(severityOf));
  const queries = results.map((result) => `{name: ${referenceTo(result)}[name] | some name in ${names}}`);
  const values = await evaluate<Fields[]>(conftest, `[${queries.join(', ')}]`);
  const isPackage = (path: string): boolean => results.some(({ namespace }) => `${namespace}.`.startsWith(`${path}.`));
  return results.flatMap((result, index) =>
    Object.entries(values[index] ?? {})
      .filter(([name]) => !isPackage(`${result.namespace}.${name}`))
      .map(([name, value]) => ({ result, name, value })),
  );
}

/** Whether a rule is true although Conftest has neither shown it nor found an exception for it. */
export function isPassedOver({ result, name, value }: RuleValue): boolean {
  const { failures = [], warnings = [], exceptions = [] } = result;
  const shown = [...failures, ...warnings].some(({ metadata }) => metadata?.query === `${referenceTo(result)}.${name}`);
  // An exception names a rule without its prefix.
  const short = name.replace(/^(deny|violation|warn)(_|$)/, '');
  const excepted = exceptions.some(({ msg }) => msg.endsWith(` == "${short}"`));
  return isTrue(value) && !shown && !excepted;
}

export function describe({ result, name, value }: RuleValue): string {
  // Masked before it is cut, as half a secret would not be found.
  const text = secrets.mask(asText(value));
  const shown = text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}…` : text;
  return `the rule ${name} of package ${result.namespace} is true${value === true ? '.' : `: ${shown}`}`;
}

/** In Rego, every value but `false` is true. A rule that collects things is true once it has one. */
function isTrue(value: unknown): boolean {
  if (Array.isArray(value)) return value.length > 0;
  return isMap(value) ? Object.values(value).some(isTrue) : value !== false;
}
