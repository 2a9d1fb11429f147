import type { PolicyFiles } from '../model/plan.ts';
import { ignoring } from '../runtime/failure.ts';
import {
  ConftestFailure,
  type ConftestSettings,
  evaluate,
  hasRules,
  referenceTo,
  testAll,
  wordsIn,
} from './policy-conftest.ts';
import { severityOf } from './policy-rules.ts';

/**
 * Whether the Rego of one entry surely has no part in the verdict, as when its only rule is misspelt: it has no rule
 * that judges, and is no library for the `others`.
 */
export async function isIdle(entry: ConftestSettings, others: PolicyFiles): Promise<boolean> {
  // An entry that cannot run alone uses the others, so there is no telling.
  const own = await testAll(entry).catch(ignoring(ConftestFailure));
  if (!own || own.some(hasRules)) return false;
  const queries = own.map((result) => `[name | ${referenceTo(result)}[name] = _]`);
  const names = await evaluate<string[][]>(entry, `[${queries.join(', ')}]`).catch(ignoring(ConftestFailure));
  const rest = await testAll({ ...entry, files: others }).catch(ignoring(ConftestFailure));
  if (!names || !rest) return false;

  const words = wordsIn(others);
  const counts = (name: string): boolean => words.has(name) || name === 'exception' || severityOf(name) !== undefined;
  return own.every(({ namespace }, index) => {
    const defined = names[index] ?? [];
    if (defined.some(counts)) return false;
    // A rule with no value for this input does not show, and may be one that the same package asks for elsewhere.
    if (rest.some((result) => result.namespace === namespace)) return defined.length > 0;
    return !words.has(namespace.match(/\w+/g)?.at(-1) ?? '');
  });
}
