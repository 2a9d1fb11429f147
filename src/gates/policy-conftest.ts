import { mkdirSync, writeFileSync } from 'node:fs';
import { extname, join } from 'node:path';
import { execa } from 'execa';
import type { PolicyFiles } from '../model/plan.ts';
import { Failure } from '../runtime/failure.ts';
import { interruption } from '../runtime/interrupt.ts';
import { jsonIn, parseJson } from '../runtime/json.ts';
import { scratchDirectory } from '../runtime/scratch.ts';

interface Message {
  readonly msg: string;
  /** The query is the rule that gave the message, such as `data.main.deny`. */
  readonly metadata?: { readonly query?: string };
}

/** One package in the output of `conftest test --output json`. */
export interface PackageResult {
  readonly namespace: string;
  readonly successes: number;
  readonly failures?: readonly Message[];
  readonly warnings?: readonly Message[];
  readonly exceptions?: readonly Message[];
}

/** Conftest gave no verdict. The message is its own, with the user's names for the files. */
export class ConftestFailure extends Failure {}

export interface ConftestSettings {
  readonly program: string;
  readonly files: PolicyFiles;
  readonly inputFile: string;
  readonly syntax: 'v1' | 'v0';
}

const TIME_LIMIT_MS = 10 * 60_000;
const OUR_PACKAGE = 'concourse_terraform_query';

/** What Conftest says of each package. */
export function testAll(conftest: ConftestSettings): Promise<PackageResult[]> {
  return run(conftest, ['--all-namespaces']);
}

/** The value of a Rego expression over the policy's packages. */
export async function evaluate<T>(conftest: ConftestSettings, expression: string): Promise<T> {
  const text = `package ${OUR_PACKAGE}\nimport rego.v1\nwarn contains json.marshal(${expression})\n`;
  const files = { ...conftest.files, rego: [...conftest.files.rego, { path: OUR_PACKAGE, text }] };
  const [result] = await run({ ...conftest, files }, [`--namespace=${OUR_PACKAGE}`]);
  const [answer, ...others] = result?.warnings ?? [];
  if (!answer || others.length > 0) throw new ConftestFailure('It did not give the values of the rules.');
  return parseJson<T>(answer.msg);
}

/** How Rego refers to a package. Conftest leaves `data` in a namespace only where a bracket follows it. */
export function referenceTo({ namespace }: PackageResult): string {
  return namespace.startsWith('data[') ? namespace : `data.${namespace}`;
}

/** Whether Conftest found a rule that it asks for. */
export function hasRules({ successes, failures, warnings, exceptions }: PackageResult): boolean {
  return successes > 0 || Boolean(failures ?? warnings ?? exceptions);
}

/** Every word in the Rego files. The name of each rule is among them. */
export function wordsIn({ rego }: PolicyFiles): Set<string> {
  return new Set(rego.flatMap(({ text }) => text.match(/\w+/g) ?? []));
}

/**
 * Conftest runs in an empty directory and with no environment, because a `conftest.toml` or `CONFTEST_NO_FAIL` would
 * change its verdict.
 */
async function run(conftest: ConftestSettings, packageFlags: readonly string[]): Promise<PackageResult[]> {
  const { program, files, inputFile, syntax } = conftest;
  const policyDir = scratchDirectory('policy');
  for (const [index, { text }] of files.rego.entries()) {
    writeFileSync(join(policyDir, `policy-${index}.rego`), syntax === 'v0' ? withKeywords(text) : text);
  }
  const dataDir = scratchDirectory('data');
  for (const [index, { path, place, text }] of files.data.entries()) {
    mkdirSync(join(dataDir, place), { recursive: true });
    writeFileSync(join(dataDir, place, `data-${index}${extname(path).toLowerCase()}`), text);
  }
  const flags = [...packageFlags, '--show-builtin-errors', '--no-color', '--parser=json', '--output=json'];
  const args = ['test', ...flags, `--rego-version=${syntax}`, `--policy=${policyDir}`, `--data=${dataDir}`, '-'];
  // It crashes without a home, where it looks for plugins.
  const cwd = scratchDirectory('empty');
  const { stdout, stderr, code, signal } = await execa(program, args, {
    cwd,
    env: { HOME: cwd },
    extendEnv: false,
    inputFile,
    reject: false,
    timeout: TIME_LIMIT_MS,
    cancelSignal: interruption,
  });
  // A denial and a broken policy give the same exit code, so only the output tells them apart.
  const results = signal ? undefined : jsonIn(stdout ?? '');
  if (Array.isArray(results)) return results;
  const named = (stderr ?? '')
    .replace(/\S*policy-(\d+)\.rego/g, (whole, index) => files.rego[index]?.path ?? whole)
    .replace(/\S*data-(\d+)\.(?:json|ya?ml)/g, (whole, index) => files.data[index]?.path ?? whole);
  throw new ConftestFailure(named.trim() || `It ended with ${signal ?? code ?? 'no answer'}.`);
}

/** Lets a file in the newer syntax be read beside files in the older. The line numbers stay the same. */
function withKeywords(text: string): string {
  if (/^\s*import\s+(rego\.v1|future\.keywords)/m.test(text) || !/^\w.*\b(if|contains\s)/m.test(text)) return text;
  return text.replace(/^\s*package\s+[^\s#]+/m, '$& import future.keywords');
}
