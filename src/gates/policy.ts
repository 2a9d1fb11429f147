import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import which from 'which';
import type { Plan } from '../model/plan.ts';
import type { Finding } from '../model/review.ts';
import { interruption } from '../runtime/interrupt.ts';
import { jsonIn } from '../runtime/json.ts';
import { scratchDirectory, scratchFile } from '../runtime/scratch.ts';
import { type Judge, type Rule, refusal, warning } from './rule.ts';

/** One namespace in the output of `conftest test --output json`. */
interface Result {
  readonly successes: number;
  readonly failures?: readonly { readonly msg: string }[];
  readonly warnings?: readonly { readonly msg: string }[];
  readonly exceptions?: readonly unknown[];
}

type Outcome = { readonly results: readonly Result[] } | { readonly error: string };

const TIME_LIMIT_MS = 10 * 60_000;
/** What a policy sees of a put for which the engine made no plan. */
const NO_PLAN = '{"resource_changes": []}';

/** Has Conftest judge the plan's JSON. Whatever keeps it from judging is a refusal. */
export const policy: Rule = async (plan, judge) => {
  const { guard, policy: sources = [] } = judge;
  if (!guard.policy?.length) return [];
  const refuse = (message: string): Finding => refusal('policy', `policy: ${message}`);
  const faults = sources.flatMap((source) => ('fault' in source ? refuse(`"${source.entry}" ${source.fault}`) : []));
  if (faults.length > 0) return faults;
  // Search the image's PATH. One that the option `env` sets could supply a program that passes every plan.
  const conftest = which.sync('conftest', { nothrow: true });
  if (!conftest) return [refuse('Conftest is missing: there is no "conftest" on the PATH of the image.')];

  const files = sources.flatMap((source) => ('files' in source ? Object.entries(source.files) : []));
  const run = conftestRunner(
    conftest,
    [...new Map(files)],
    await (plan.json?.() ?? scratchFile('plan.json', NO_PLAN)),
    dataFor(plan, judge),
  );
  const first = await run('v1');
  const outcome = 'error' in first && first.error.includes('rego_parse_error') ? await run('v0') : first;
  if ('error' in outcome) return [refuse(`Conftest could not judge the plan. ${outcome.error}`)];
  const { results } = outcome;
  const judged = results.some(
    ({ successes, failures, warnings, exceptions }) => successes > 0 || failures || warnings || exceptions,
  );
  if (!judged) return [refuse('it has no rule that could fire. Rules are named deny, violation or warn.')];
  return [
    ...results.flatMap(({ failures = [] }) => failures.map(({ msg }) => refuse(msg))),
    ...results.flatMap(({ warnings = [] }) => warnings.map(({ msg }) => warning('policy', `policy: ${msg}`))),
  ];
};

function dataFor({ intent, source }: Plan, { envName }: Judge): object {
  const { BUILD_TEAM_NAME: team = '', BUILD_PIPELINE_NAME: pipeline = '' } = process.env;
  return { concourse: { env_name: envName, action: intent, commit: source?.commit ?? '', team, pipeline } };
}

/**
 * Conftest runs in an empty directory and with no environment, because a `conftest.toml` or `CONFTEST_NO_FAIL` would
 * change its verdict.
 */
function conftestRunner(
  conftest: string,
  files: readonly (readonly [string, string])[],
  inputFile: string,
  data: object,
): (syntax: 'v1' | 'v0') => Promise<Outcome> {
  return async (syntax) => {
    const dir = scratchDirectory('policy');
    for (const [index, [, text]] of files.entries()) {
      writeFileSync(join(dir, `policy-${index}.rego`), syntax === 'v0' ? withKeywords(text) : text);
    }
    const dataDir = scratchDirectory('data');
    writeFileSync(join(dataDir, 'data.json'), JSON.stringify(data));
    const flags = ['--all-namespaces', '--show-builtin-errors', '--no-color', '--parser=json', '--output=json'];
    const args = ['test', ...flags, `--rego-version=${syntax}`, `--policy=${dir}`, `--data=${dataDir}`, '-'];
    // It crashes without a home, where it looks for plugins.
    const cwd = scratchDirectory('empty');
    const options = { cwd, env: { HOME: cwd }, extendEnv: false, inputFile, reject: false } as const;
    const { stdout, stderr, code, signal } = await execa(conftest, args, {
      ...options,
      timeout: TIME_LIMIT_MS,
      cancelSignal: interruption,
    });
    // A denial and a broken policy give the same exit code, so only the output tells them apart.
    const results = signal ? undefined : jsonIn(stdout ?? '');
    if (Array.isArray(results)) return { results };
    const named = (stderr ?? '').replace(/\S*policy-(\d+)\.rego/g, (_, index) => files[index]?.[0] ?? '');
    return { error: named.trim() || `It ended with ${signal ?? code ?? 'no answer'}.` };
  };
}

/** Lets a file in the newer syntax be read beside files in the older. The line numbers stay the same. */
function withKeywords(text: string): string {
  if (/^\s*import\s+(rego\.v1|future\.keywords)/m.test(text) || !/^\w.*\b(if|contains\s)/m.test(text)) return text;
  return text.replace(/^\s*package\s+[^\s#]+/m, '$& import future.keywords');
}
